#include "agent/coreclr/collections/map.h"

static enum area area_of(const struct generation_range *range)
{
    return range->generation >= GENERATION_LARGE ? AREA_LARGE : (enum area)range->generation;
}

/* Generation 2, which has the most regions and needs no order, goes last. */
static void sort_ranges(struct generation_range *ranges, uint32_t count)
{
    uint32_t to_sort = 0;
    for (uint32_t i = 0; i < count; i++) {
        struct generation_range range = ranges[i];
        if (area_of(&range) == AREA_GEN2)
            continue;
        ranges[i] = ranges[to_sort];
        ranges[to_sort++] = range;
    }
    clr_ranges_sort(ranges, to_sort);
}

static void file_ranges(struct heap_map *map, uint32_t count)
{
    sort_ranges(map->ranges, count);
    struct span *next = map->memory;
    for (enum area area = 0; area < AREA_COUNT; area++) {
        struct spans *spans = &map->areas[area];
        *spans = (struct spans){.items = next};
        for (const struct generation_range *at = map->ranges; at < map->ranges + count; at++)
            if (area_of(at) == area && at->size)
                spans->items[spans->count++] = (struct span){at->start, at->start + at->size};
        next += spans->count;
    }
}

static bool update_end(struct generation_range *range, struct com_object *info)
{
    struct generation_range current = {0};
    if (COM_CALL(info, INFO_GET_OBJECT_GENERATION, range->start, &current) < 0 ||
        current.start != range->start || current.generation != range->generation)
        return false;
    range->size = current.size;
    return true;
}

static bool read_map(struct heap_map *map, struct com_object *info, bool updates_ends)
{
    uint32_t count = 0;
    bool is_read =
        COM_CALL(info, INFO_GET_GENERATION_BOUNDS, MAX_HEAP_RANGES, &count, map->ranges) >= 0 &&
        count > 0 && count <= MAX_HEAP_RANGES;
    for (uint32_t i = 0; is_read && updates_ends && i < count; i++) {
        enum area area = area_of(&map->ranges[i]);
        if (area == AREA_GEN0 || area == AREA_LARGE)
            is_read = update_end(&map->ranges[i], info);
    }
    file_ranges(map, is_read ? count : 0);
    return is_read;
}

bool heap_map_read(struct heap_map *map, struct com_object *info)
{
    return read_map(map, info, false);
}

bool heap_map_read_current(struct heap_map *map, struct com_object *info)
{
    return read_map(map, info, true);
}

const struct span *spans_find(struct spans spans, uintptr_t address)
{
    size_t low = 0, high = spans.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address >= spans.items[middle].end)
            low = middle + 1;
        else
            high = middle;
    }
    return low < spans.count && address >= spans.items[low].start ? &spans.items[low] : NULL;
}
