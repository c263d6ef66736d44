#include "agent/memory/mappings.h"

#include <string.h>

#include "agent/system.h"

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static enum mapping_kind kind_of(const char *name, bool is_shared)
{
    static const struct {
        const char *start;
        enum mapping_kind kind;
    } kinds[] = {
        {"[anon:", MAPPING_ANONYMOUS},
        {"[heap]", MAPPING_BREAK},
        {"[stack]", MAPPING_MAIN_STACK},
        {"/memfd:doublemapper", MAPPING_CODE_FILE},
        {"/anon_hugepage", MAPPING_HUGE_PAGES},
        {"/memfd:", MAPPING_OTHER},
        {"/SYSV", MAPPING_OTHER},
        {"/dev/", MAPPING_OTHER},
        {"/", MAPPING_FILE},
    };
    if (!*name || starts_with(name, "/dev/zero"))
        return is_shared ? MAPPING_SHARED_ZEROS : MAPPING_ANONYMOUS;
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        if (starts_with(name, kinds[i].start))
            return kinds[i].kind;
    return MAPPING_OTHER;
}

static uint64_t read_hex(const char **text)
{
    static const char digits[] = "0123456789abcdef";
    uint64_t number = 0;
    for (const char *digit = NULL; **text && (digit = strchr(digits, **text)); ++*text)
        number = number * 16 + (uint64_t)(digit - digits);
    return number;
}

static const char *next_field(const char *text)
{
    text += strcspn(text, " ");
    return text + strspn(text, " ");
}

const char *mapping_parse(const char *line, struct mapping *mapping)
{
    *mapping = (struct mapping){.range.start = read_hex(&line)};
    if (*line++ != '-')
        return NULL;
    mapping->range.end = read_hex(&line);
    const char *access = next_field(line), *rest = next_field(access);
    if (strcspn(access, " ") != strlen("rwxp"))
        return NULL;
    mapping->is_readable = access[0] == 'r';
    mapping->is_writable = access[1] == 'w';
    mapping->is_executable = access[2] == 'x';
    mapping->offset = read_hex(&rest);
    rest = next_field(next_field(rest));
    mapping->inode = agent_parse_number(rest);
    rest = next_field(rest);
    mapping->kind = kind_of(rest, access[3] == 's');
    return rest;
}

static uint32_t add_file(struct mappings *mappings, const char *path)
{
    size_t size = strlen(path) + 1, count = mappings->file_count;
    if (count && strcmp(mappings->files[count - 1].path, path) == 0)
        return (uint32_t)count - 1;
    if (count == MAX_MAPPED_FILES || size > MAPPED_PATHS_SIZE - mappings->paths_size) {
        mappings->lacks_paths = true;
        return (uint32_t)count - 1;
    }
    mappings->files[count] =
        (struct mapped_file){.path = memcpy(mappings->paths + mappings->paths_size, path, size)};
    mappings->paths_size += size;
    return (uint32_t)mappings->file_count++;
}

/* One that grew between two reads of the file comes again, and replaces what it overlaps. */
static struct mapping *add_mapping(struct mappings *mappings, const struct mapping *mapping)
{
    while (mappings->count &&
           mappings->items[mappings->count - 1].range.start >= mapping->range.start)
        mappings->count--;
    struct mapping *place = &mappings->items[mappings->count];
    if (mappings->count++ && place[-1].range.end > mapping->range.start)
        place[-1].range.end = mapping->range.start;
    *place = *mapping;
    return place;
}

bool mappings_read_line(FILE *file, char line[MAPPING_LINE_SIZE])
{
    if (!fgets(line, MAPPING_LINE_SIZE, file))
        return false;
    char *end = strchr(line, '\n');
    if (end)
        *end = '\0';
    for (int next = 0; !end && next != '\n' && next != EOF;)
        next = getc(file);
    return true;
}

bool mappings_read(struct mappings *mappings, bool with_sizes)
{
    mappings->count = mappings->file_count = mappings->paths_size = 0;
    mappings->lacks_paths = false;
    FILE *file = fopen(with_sizes ? "/proc/self/smaps" : "/proc/self/maps", "re");
    if (!file)
        return false;
    struct mapping *last = NULL;
    char line[MAPPING_LINE_SIZE];
    while (mappings->count < MAX_MAPPINGS && mappings_read_line(file, line)) {
        struct mapping mapping;
        const char *name = mapping_parse(line, &mapping);
        if (name && mapping.kind == MAPPING_FILE)
            mapping.file = add_file(mappings, name);
        if (name)
            last = add_mapping(mappings, &mapping);
        else if (last && starts_with(line, "Rss:"))
            last->resident_bytes = agent_parse_number(next_field(line)) << 10;
    }
    bool is_whole = feof(file) && mappings->count;
    fclose(file);
    return is_whole;
}

const struct mapping *mappings_find(const struct mappings *mappings, uintptr_t address)
{
    for (size_t low = 0, high = mappings->count; low < high;) {
        size_t middle = low + (high - low) / 2;
        const struct mapping *mapping = &mappings->items[middle];
        if (address < mapping->range.start)
            high = middle;
        else if (address >= mapping->range.end)
            low = middle + 1;
        else
            return mapping;
    }
    return NULL;
}
