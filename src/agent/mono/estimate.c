#include "agent/mono/estimate.h"

#include <mono/metadata/mono-gc.h>

#include "agent/mono/gate.h"
#include "agent/mono/heap.h"

/* For each object. The times are rounded from those in doc/internals/benchmarks.md. */
enum { TYPICAL_SIZE = 48, CENSUS_NS = 10, FULL_NS = 22, FASTEST_NS = 2, FILE_BYTES = 4 };
enum { VALUES_NS = 10, VALUES_FILE_BYTES = 7 }; /* on top of those */
enum { SESSION_MEMORY = 3 << 20, MOST_YOUNG_OBJECTS = (32 << 20) / OBJECT_HEADER_SIZE };

static _Atomic uint64_t mean_size = TYPICAL_SIZE;
/* The old space holds at least so many objects, until the next major collection. */
static uint64_t old_objects;
static int major_count;

void estimate_learn(const struct walk *walk)
{
    struct tally total = heap_total(walk);
    if (!total.count || walk->state != WALK_OK)
        return;
    mean_size = total.bytes / total.count;
    old_objects = total.count > MOST_YOUNG_OBJECTS ? total.count - MOST_YOUNG_OBJECTS : 0;
    major_count = mono_gc_collection_count(1);
}

uint64_t estimate_shortest_walk(void)
{
    return major_count == mono_gc_collection_count(1) ? old_objects * FASTEST_NS : 0;
}

static void measure_heap(void *bytes)
{
    *(int64_t *)bytes = mono_gc_get_used_size();
}

bool estimate_snapshot(const struct take_request *request, struct estimate *estimate)
{
    if (!gate_call(measure_heap, &estimate->heap_bytes))
        return false;
    bool is_full = request->flags & TAKE_FULL;
    estimate->object_count = estimate->heap_bytes / (int64_t)mean_size;
    estimate->pause_ns = estimate->object_count * (is_full ? FULL_NS : CENSUS_NS);
    estimate->memory_bytes =
        SESSION_MEMORY + (is_full ? (int64_t)walk_block_count(request) * STREAM_BLOCK_SIZE : 0);
    estimate->file_bytes = is_full ? estimate->object_count * FILE_BYTES : WIRE_UNMEASURED;
    if (request->flags & TAKE_VALUES) {
        estimate->pause_ns += estimate->object_count * VALUES_NS;
        estimate->file_bytes += estimate->object_count * VALUES_FILE_BYTES;
    }
    return true;
}
