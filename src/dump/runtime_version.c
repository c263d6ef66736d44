#include "dump/runtime_version.h"

#include <stdio.h>
#include <string.h>

/* What a build that is no release says of itself. */
enum { UNVERSIONED = 42 };

struct version {
    unsigned major, minor, patch;
};

/* "10.0.12". Returns the character that follows, or -1. */
static int parse(const char *text, size_t size, struct version *version)
{
    enum { MAX_DIGITS = 5 };
    unsigned numbers[3] = {0};
    size_t at = 0;
    for (size_t i = 0; i < 3; i++) {
        if (i && (at == size || text[at++] != '.'))
            return -1;
        size_t first = at;
        for (; at < size && at - first < MAX_DIGITS && text[at] >= '0' && text[at] <= '9'; at++)
            numbers[i] = numbers[i] * 10 + (unsigned)(text[at] - '0');
        if (at == first)
            return -1;
    }
    *version = (struct version){numbers[0], numbers[1], numbers[2]};
    return at < size ? (unsigned char)text[at] : 0;
}

/* Among its variables, which a Heap dump has only some of: "@(#)Version 10.0.1226.42308" is 10.0.12
 * of the year 26. */
static bool read_stamp(const struct dump_runtime *runtime, struct version *version)
{
    static const char mark[] = "@(#)Version ";
    char text[24];
    uintptr_t at = dump_search(runtime->process, runtime->variables, mark, strlen(mark));
    if (!at || !clr_read(runtime->clr, at + strlen(mark), text, sizeof text) ||
        parse(text, sizeof text, version) != '.' || version->major == UNVERSIONED)
        return false;
    version->patch /= 100;
    return true;
}

/* In the core library's metadata, the value of an attribute: the bytes 1 and 0, a length, and a
 * text like "10.0.12+COMMIT" or "11.0.0-rc.1". */
static bool search_attributes(const uint8_t *bytes, size_t size, struct version *version)
{
    enum { HEAD = 3, SHORTEST = sizeof "8.0.0+" };
    for (size_t at = 0; at + HEAD + UINT8_MAX + 2 <= size; at++) {
        if (bytes[at] != 1 || bytes[at + 1] || bytes[at + 2] < SHORTEST)
            continue;
        const char *text = (const char *)bytes + at + HEAD;
        size_t length = bytes[at + 2];
        int next = parse(text, length, version);
        if ((next == '+' || next == '-') && !text[length] && !text[length + 1])
            return true;
    }
    return false;
}

static bool read_core_library(const struct dump_runtime *runtime, struct version *version)
{
    size_t budget = 128 << 20;
    const struct dump_process *process = runtime->process;
    /* Metadata follows the code, and is in the later of the library's two copies. */
    for (size_t i = process->mapping_count; i-- > 0;) {
        const struct dump_mapping *mapping = &process->mappings[i];
        size_t size = mapping->end - mapping->start;
        if (!mapping->path || mapping->gap != GAP_NONE || mapping->is_writable || size > budget ||
            strcmp(basename(mapping->path), CORE_LIBRARY_FILE) != 0)
            continue;
        budget -= size;
        const uint8_t *bytes = clr_view(runtime->clr, mapping->start, size);
        if (bytes && search_attributes(bytes, size, version))
            return true;
    }
    return false;
}

void runtime_version_find(struct dump_runtime *runtime, const char *folder_version)
{
    struct version version;
    if (!read_stamp(runtime, &version) && !read_core_library(runtime, &version) &&
        parse(folder_version, strlen(folder_version), &version) < 0)
        return;
    runtime->major_version = version.major;
    snprintf(runtime->version, sizeof runtime->version, "%u.%u.%u", version.major, version.minor,
             version.patch);
}
