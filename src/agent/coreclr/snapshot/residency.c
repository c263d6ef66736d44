#include "agent/coreclr/snapshot/residency.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "agent/memory/mappings.h"

#define PAGE_IS_RESIDENT (UINT64_C(1) << 63)
enum { PAGES_AT_ONCE = 2048 };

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

static bool next_mapping(struct memory_map *map, struct mapping *mapping)
{
    char line[MAPPING_LINE_SIZE];
    while (mappings_read_line(map->maps, line))
        if (mapping_parse(line, mapping))
            return true;
    return false;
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
        if (mapping_is_committed(&mapping) && !mapping.is_executable)
            visit_pages(&map, mapping.range.start, mapping.range.end, visit, context);
    close_map(&map);
    return true;
}
