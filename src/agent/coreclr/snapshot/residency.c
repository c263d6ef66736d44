#include "agent/coreclr/snapshot/residency.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/system.h"

#define PAGE_IS_RESIDENT (UINT64_C(1) << 63)
enum { PAGES_AT_ONCE = 2048 };
/* Past the last region in use, uncommitted room of this size is the rest of the reservation. */
enum { UNUSED_RESERVATION = 64 << 20 };

struct mapping {
    uintptr_t start, end;
    bool is_committed, is_reserved; /* anonymous, and writable or without access */
};

struct memory_map {
    FILE *maps;
    int pagemap;
};

static bool open_map(struct memory_map *map)
{
    map->pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    map->maps = map->pagemap >= 0 ? fopen("/proc/self/maps", "re") : NULL;
    if (!map->maps && map->pagemap >= 0)
        close(map->pagemap);
    return map->maps != NULL;
}

static void close_map(struct memory_map *map)
{
    close(map->pagemap);
    fclose(map->maps);
}

static uintptr_t read_hex(const char **text)
{
    static const char digits[] = "0123456789abcdef";
    uintptr_t number = 0;
    for (const char *digit = NULL; **text && (digit = strchr(digits, **text)); ++*text)
        number = number * 16 + (uintptr_t)(digit - digits);
    return number;
}

static bool next_mapping(struct memory_map *map, struct mapping *mapping)
{
    char line[4352];
    if (!fgets(line, sizeof line, map->maps))
        return false;
    const char *rest = line;
    mapping->start = read_hex(&rest);
    rest += *rest == '-';
    mapping->end = read_hex(&rest);
    mapping->is_committed = strcmp(rest, " rw-p 00000000 00:00 0 \n") == 0;
    mapping->is_reserved = strcmp(rest, " ---p 00000000 00:00 0 \n") == 0;
    return true;
}

static void visit_pages(const struct memory_map *map, uintptr_t start, uintptr_t end,
                        void (*visit)(void *context, uintptr_t page), void *context)
{
    uint64_t entries[PAGES_AT_ONCE], page_size = (uint64_t)getpagesize();
    for (uint64_t page = start / page_size, limit = end / page_size; page < limit;) {
        size_t wanted = limit - page < PAGES_AT_ONCE ? limit - page : PAGES_AT_ONCE;
        ssize_t size =
            pread(map->pagemap, entries, wanted * sizeof *entries, (off_t)(page * sizeof *entries));
        if (size < (ssize_t)sizeof *entries)
            return;
        for (size_t i = 0; i < (size_t)size / sizeof *entries; i++, page++)
            if (entries[i] & PAGE_IS_RESIDENT)
                visit(context, page * page_size);
    }
}

bool residency_visit(void (*visit)(void *context, uintptr_t page), void *context)
{
    struct memory_map map;
    if (!open_map(&map))
        return false;
    for (struct mapping mapping; next_mapping(&map, &mapping);)
        if (mapping.is_committed)
            visit_pages(&map, mapping.start, mapping.end, visit, context);
    close_map(&map);
    return true;
}

static void count_page(void *count, uintptr_t page)
{
    (void)page;
    ++*(int64_t *)count;
}

int64_t residency_of_gc_heap(uintptr_t lowest, uintptr_t highest)
{
    struct memory_map map;
    if (!highest || !open_map(&map))
        return -1;
    int64_t pages = 0;
    uintptr_t reached = lowest;
    bool has_ended = false;
    for (struct mapping mapping; !has_ended && next_mapping(&map, &mapping);) {
        if (mapping.end <= reached)
            continue;
        if (mapping.start > reached || !(mapping.is_committed || mapping.is_reserved))
            break;
        if (mapping.is_committed)
            visit_pages(&map, reached, mapping.end, count_page, &pages);
        has_ended = mapping.is_reserved && mapping.end > highest &&
                    mapping.end - mapping.start >= UNUSED_RESERVATION;
        reached = mapping.end;
    }
    close_map(&map);
    return has_ended ? pages * getpagesize() : -1;
}
