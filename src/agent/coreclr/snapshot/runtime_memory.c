#include "agent/coreclr/snapshot/runtime_memory.h"

#include <string.h>

#include "agent/coreclr/host/frozen_heap.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/followed.h"
#include "clr/gc_bounds.h"
#include "clr/gc_tables.h"
#include "clr/handle_counts.h"

/* Uncommitted room of this size is the unused rest of a reservation. That of an arena of malloc's
 * is smaller. */
enum { UNUSED_RESERVATION = 64 << 20 };
/* A GC that has more room in one piece for small objects has segments, and no regions. */
enum { LARGEST_SMALL_REGION = 8 << 20 };
/* How far below and above the first module's record the runtime's reservation for code reaches. */
enum { LOADER_LEAD = 64 << 20, LOADER_REACH = INT32_MAX };
enum { HANDLE_ATTEMPTS = 5, TOLERATED_NEW_SAMPLES = 8 };

struct inquiry {
    struct profiler *profiler;
    struct survey *survey; /* or NULL */
    struct own_memory memory;
    uintptr_t first_module, heap_address;
    bool has_gc_tables;
    size_t table_count;
    uintptr_t handle_tables[CLR_MAX_HEAPS]; /* where they are searched for */
    struct handle_counting handles;
};

/* --- Assemblies. Each has one module --- */

static void count_assemblies(struct inquiry *inquiry, struct runtime_counts *counts)
{
    struct com_object *info = inquiry->profiler->info, *list = NULL;
    pthread_mutex_lock(&inquiry->profiler->unload_lock);
    if (COM_CALL(info, INFO_ENUM_MODULES, &list) >= 0 && list) {
        counts->assemblies = counts->dynamic_assemblies = 0;
        for (uintptr_t id = 0; COM_CALL(list, ENUMERATOR_NEXT, 1, &id, NULL) == COM_OK;) {
            uint32_t flags = 0;
            COM_CALL(info, INFO_GET_MODULE_INFO2, id, NULL, 0, NULL, NULL, NULL, &flags);
            if (!counts->assemblies++)
                inquiry->first_module = id;
            counts->dynamic_assemblies += (flags & MODULE_IS_DYNAMIC) != 0;
        }
        COM_CALL(list, UNKNOWN_RELEASE);
    }
    pthread_mutex_unlock(&inquiry->profiler->unload_lock);
}

/* --- The GC's heap --- */

static bool ends_reservation(const struct mapping *mapping)
{
    return mapping_is_reserved(mapping) && mapping_size(mapping) >= UNUSED_RESERVATION;
}

/* Regions that are in use lie in one reservation with the empty ones that the GC keeps. */
static void claim_reservation(struct survey *survey, struct address_range in_use)
{
    const struct mapping *mapping = mappings_find(&survey->mappings, in_use.start);
    while (mapping && mapping->kind == MAPPING_ANONYMOUS) {
        if (ends_reservation(mapping) && mapping->range.end > in_use.end) {
            survey_claim(survey, CLAIM_GC_HEAP, in_use.start, mapping->range.start - in_use.start);
            return;
        }
        mapping = mapping_adjoins(&survey->mappings, mapping + 1) ? mapping + 1 : NULL;
    }
}

static void claim_frozen_heap(struct inquiry *inquiry)
{
    struct generation_range ranges[MAX_FROZEN_RANGES];
    uint32_t count = 0;
    if (frozen_heap_list(inquiry->profiler, ranges, &count))
        for (uint32_t i = 0; i < count; i++)
            survey_claim(inquiry->survey, CLAIM_OBJECTS, ranges[i].start, ranges[i].size);
}

static bool claim_gc_heap(struct inquiry *inquiry, const struct heap_regions *regions)
{
    struct survey *survey = inquiry->survey;
    struct address_range in_use = {UINTPTR_MAX, 0};
    bool has_segments = false;
    if (regions->count > MAX_HEAP_REGIONS)
        return false;
    for (const struct heap_region *at = regions->items; at < regions->items + regions->count;
         at++) {
        survey_claim(survey, CLAIM_OBJECTS, at->start, at->size);
        if (at->generation == GENERATION_FROZEN)
            continue;
        survey_claim(survey, CLAIM_GC_HEAP, at->start, at->reserved_size);
        has_segments |=
            at->generation < GENERATION_LARGE && at->reserved_size > LARGEST_SMALL_REGION;
        in_use.start = at->start < in_use.start ? at->start : in_use.start;
        in_use.end = at->start > in_use.end ? at->start : in_use.end;
    }
    inquiry->heap_address = in_use.end;
    claim_frozen_heap(inquiry);
    struct gc_bounds bounds;
    if (gc_bounds_read(&inquiry->memory.clr, &bounds))
        survey_claim(survey, CLAIM_GC_HEAP, bounds.start, bounds.size);
    else if (!has_segments)
        claim_reservation(survey, in_use);
    return in_use.end != 0;
}

/* --- Loader heaps. They have a file of their own, unless code may be writable (W^X is off) --- */

static bool is_writable_code(const struct mapping *mapping)
{
    return mapping_is_committed(mapping) && mapping->is_executable;
}

/* Then they lie among the code, in one reservation that also has the first module's record. */
static void claim_loader_heaps(struct survey *survey, uintptr_t first_module)
{
    const struct mappings *mappings = &survey->mappings;
    const struct mapping *seed = mappings_find(mappings, first_module);
    if (!seed || !mapping_is_committed(seed))
        return;
    struct address_range range = {first_module, first_module};
    const struct mapping *at = seed;
    for (; mapping_adjoins(mappings, at) && first_module - at->range.start < LOADER_LEAD; at--)
        if (is_writable_code(at - 1))
            range.start = at[-1].range.start;
    /* A heap that was freed has left a hole. */
    const struct mapping *end = mappings->items + mappings->count;
    for (at = seed + 1; at < end && at->range.start - first_module < LOADER_REACH; at++) {
        if (is_writable_code(at) || ends_reservation(at))
            range.end = at->range.start;
        if (ends_reservation(at))
            break;
    }
    /* With no code beside it, the record lies in some other memory. */
    if (range.start < first_module)
        survey_claim(survey, CLAIM_LOADER_HEAPS, range.start, range.end - range.start);
}

/* --- The GC's tables, and its handles --- */

static void note_handle_table(struct inquiry *inquiry, uintptr_t table)
{
    for (size_t i = 0; i < inquiry->table_count; i++)
        if (inquiry->handle_tables[i] == table)
            return;
    if (inquiry->table_count < CLR_MAX_HEAPS)
        inquiry->handle_tables[inquiry->table_count++] = table;
}

static size_t recognise_gc_tables(void *context, uintptr_t page,
                                  const uintptr_t words[PAGE_LOOK_WORDS], uintptr_t end)
{
    _Static_assert((int)PAGE_LOOK_WORDS >= (int)GC_TABLES_HEAD_WORDS, "a look shows the head");
    struct inquiry *inquiry = context;
    const struct clr *clr = &inquiry->memory.clr;
    uintptr_t table =
        clr_handle_tables_need_search(clr->layout) ? clr_handle_table_at(clr, page) : 0;
    if (table)
        note_handle_table(inquiry, table);
    size_t size = clr_gc_tables_size(clr, words, inquiry->heap_address);
    survey_claim(inquiry->survey, CLAIM_GC_BOOKKEEPING, page, size);
    inquiry->has_gc_tables |= size != 0;
    size -= size % inquiry->survey->pages.page_size;
    return size < end - page ? size : end - page;
}

static bool count_segment(void *context, uintptr_t table, uintptr_t segment)
{
    struct inquiry *inquiry = context;
    if (inquiry->has_gc_tables)
        survey_claim(inquiry->survey, CLAIM_GC_BOOKKEEPING, segment,
                     clr_value(&inquiry->memory.clr, CLR_HANDLE_SEGMENT_SIZE));
    return clr_handles_count_segment(&inquiry->handles, table, segment);
}

static bool count_all_segments(struct inquiry *inquiry)
{
    const struct clr *clr = &inquiry->memory.clr;
    inquiry->handles = (struct handle_counting){.clr = clr};
    if (!clr_handle_tables_need_search(clr->layout))
        return clr_knows(clr->layout, PART_ROOTS) &&
               clr_handle_segments_visit(clr, count_segment, inquiry);
    for (size_t i = 0; i < inquiry->table_count; i++)
        if (!clr_handle_table_visit(clr, inquiry->handle_tables[i], count_segment, inquiry))
            return false;
    return inquiry->table_count && !inquiry->survey->pages.has_cut_a_search;
}

static void count_handles(struct inquiry *inquiry, struct runtime_counts *counts)
{
    int64_t *found = inquiry->handles.counts;
    for (int attempt = 0; attempt < HANDLE_ATTEMPTS; attempt++) {
        int64_t own = followed_handle_count();
        /* The runtime holds its own exceptions by strong handles, from its start. */
        if (!count_all_segments(inquiry) || !found[GC_HANDLES_STRONG])
            continue;
        int64_t change = followed_handle_count() - own;
        if (change < 0 || change > TOLERATED_NEW_SAMPLES || own > found[GC_HANDLES_WEAK_LONG])
            continue;
        found[GC_HANDLES_WEAK_LONG] -= own;
        memcpy(counts->handles, found, sizeof counts->handles);
        return;
    }
}

static bool inquire(struct inquiry *inquiry, const struct walk *walk, struct runtime_counts *counts)
{
    counts->has_resolvers = clr_is(&inquiry->profiler->layout, CLR_HAS_DYNAMIC_RESOLVERS);
    count_assemblies(inquiry, counts);
    bool is_claimed = inquiry->survey && claim_gc_heap(inquiry, walk->regions);
    if (is_claimed) {
        claim_loader_heaps(inquiry->survey, inquiry->first_module);
        landmarks_claim(inquiry->survey, recognise_gc_tables, inquiry);
    }
    count_handles(inquiry, counts);
    return is_claimed;
}

bool runtime_memory_survey(struct session *session, const struct walk *walk, struct survey *survey,
                           struct runtime_counts *counts)
{
    struct profiler *profiler = session->context;
    struct inquiry inquiry = {.profiler = profiler, .survey = survey};
    /* The lock keeps the runtime from ending, unless it has begun to, and the layout from changing.
     */
    pthread_mutex_lock(&profiler->take_lock);
    if (atomic_load(&profiler->has_shut_down)) {
        pthread_mutex_unlock(&profiler->take_lock);
        return false;
    }
    bool is_claimed =
        own_memory_open(&inquiry.memory, &profiler->layout) && inquire(&inquiry, walk, counts);
    own_memory_close(&inquiry.memory);
    pthread_mutex_unlock(&profiler->take_lock);
    return is_claimed;
}
