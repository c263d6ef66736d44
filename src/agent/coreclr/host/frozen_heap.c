#include "agent/coreclr/host/frozen_heap.h"

#include "agent/coreclr/host/profiler.h"

bool frozen_heap_list(const struct profiler *profiler,
                      struct generation_range ranges[MAX_FROZEN_RANGES], uint32_t *count)
{
    struct {
        uintptr_t start;
        uint64_t size, reserved_size;
    } segments[MAX_FROZEN_RANGES];
    *count = 0;
    if (!profiler->api_has_frozen_heap)
        return true;
    if (COM_CALL(profiler->info, INFO_GET_NON_GC_HEAP_BOUNDS, MAX_FROZEN_RANGES, count, segments) <
            0 ||
        *count > MAX_FROZEN_RANGES)
        return false;
    for (uint32_t i = 0; i < *count; i++)
        ranges[i] = (struct generation_range){
            .generation = GENERATION_FROZEN, .start = segments[i].start, .size = segments[i].size};
    return true;
}
