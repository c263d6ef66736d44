#include "agent/coreclr/snapshot/walkers.h"

#include "agent/coreclr/snapshot/api_visit.h"
#include "agent/coreclr/snapshot/calls.h"
#include "agent/coreclr/snapshot/known_classes.h"
#include "agent/crew.h"

/* Above a usual region's size. Such a range mostly holds a few long arrays. */
enum { LARGE_RANGE_SIZE = 8 << 20 };
enum { USUAL_CLASSES = 16384 };

struct helper {
    _Alignas(128) struct walk walk;
    struct heap_walk heap;
    struct span asked;      /* of its errand: an object, and where that must end at the latest */
    uintptr_t asked_loader; /* of the answer */
    uint32_t left_count;
    struct generation_range left[CENSUS_LANE_COUNT]; /* to the lead */
};

struct walkers {
    struct crew crew;
    struct heap_walk *lead;
    struct walker_steps steps;
    _Atomic uint32_t next_range[2]; /* where the search for a small and a large one goes on */
    atomic_bool has_failed;
    bool is_recalled;
    _Atomic uintptr_t free_space_class;
    struct helper helpers[CREW_MAX_HELPERS];
    atomic_bool checked_classes[WIRE_MAX_CLASSES];
};

static bool has_failed(const struct heap_walk *heap)
{
    return heap->is_lost || heap->walk->state != WALK_OK;
}

/* --- Before and after the pause --- */

uint32_t walkers_wanted(const struct take_request *request)
{
    /* A forked child has one thread. For values the runtime is asked about arrays, which a helper
     * cannot do, and the stream has a thread of its own to send it. */
    if (!request->walker_count || request->flags & (TAKE_FORK | TAKE_VALUES | TAKE_FLOOR))
        return 1;
    uint32_t most = request->flags & TAKE_FULL ? WIRE_MAX_FULL_WALKERS : WIRE_MAX_WALKERS;
    return request->walker_count < most ? (uint32_t)request->walker_count : most;
}

static bool equip(struct walkers *walkers, struct helper *helper)
{
    const struct heap_walk *lead = walkers->lead;
    if (!walk_open_helper(&helper->walk, lead->walk, (uint32_t)(helper - walkers->helpers)))
        return false;
    helper->heap = (struct heap_walk){.walk = &helper->walk,
                                      .known = known_classes_create(&helper->walk, NULL),
                                      .is_full = lead->is_full,
                                      .wants_strings = lead->wants_strings,
                                      .knows_ranges = true,
                                      .walkers = walkers,
                                      .helper = helper};
    if (!helper->heap.known || !lead->is_full)
        return helper->heap.known != NULL;
    helper->heap.calls = helper->heap.known->calls =
        calls_create_helper(lead->calls, &helper->walk);
    return helper->heap.calls != NULL;
}

static void destroy(struct walkers *walkers)
{
    for (size_t i = 0; i < CREW_MAX_HELPERS; i++) {
        struct helper *helper = &walkers->helpers[i];
        known_classes_destroy(helper->heap.known);
        calls_destroy(helper->heap.calls);
        walk_close(&helper->walk);
    }
    agent_unmap(walkers, sizeof *walkers);
}

static void serve_helpers(void *crew)
{
    crew_serve(crew);
}

void walkers_open(struct heap_walk *lead)
{
    uint32_t wanted = walkers_wanted(&lead->walk->request) - 1, equipped = 0;
    if (!wanted || lead->uses_api || !lead->layout->is_tried ||
        !clr_knows(lead->layout, PART_REGIONS))
        return;
    struct walkers *walkers = agent_map(sizeof *walkers);
    if (!walkers)
        return;
    agent_prefault(walkers, offsetof(struct walkers, checked_classes) + USUAL_CLASSES);
    walkers->lead = lead;
    while (equipped < wanted && equip(walkers, &walkers->helpers[equipped]))
        equipped++;
    crew_start(&walkers->crew, equipped);
    uint32_t count = walkers->crew.helper_count;
    if (!count) {
        destroy(walkers);
        return;
    }
    for (uint32_t i = 0; lead->is_full && i < count; i++)
        stream_lend(&lead->walk->stream, &walkers->helpers[i].walk.stream,
                    STREAM_BLOCK_COUNT / (count + 1));
    lead->walkers = walkers;
    lead->checked_classes = walkers->checked_classes;
}

bool walkers_close(struct heap_walk *lead, bool keep, int patience_ms)
{
    struct walkers *walkers = lead->walkers;
    if (!walkers)
        return true;
    uint32_t count = lead->is_full ? walkers->crew.helper_count : 0;
    crew_dismiss(&walkers->crew);
    bool is_sent = true;
    for (uint32_t i = 0; i < count; i++)
        is_sent = stream_take_back(&lead->walk->stream, &walkers->helpers[i].walk.stream, keep,
                                   patience_ms);
    destroy(walkers);
    lead->walkers = NULL;
    lead->checked_classes = NULL;
    return is_sent;
}

/* --- Sharing out the ranges --- */

static const struct generation_range *take_sized(struct walkers *walkers, bool is_large)
{
    const struct heap_walk *lead = walkers->lead;
    for (uint32_t i; (i = walkers->next_range[is_large]++) < lead->range_count;)
        if ((lead->ranges[i].size > LARGE_RANGE_SIZE) == is_large)
            return &lead->ranges[i];
    return NULL;
}

static const struct generation_range *take_left(struct walkers *walkers)
{
    for (size_t i = 0; i < walkers->crew.helper_count; i++) {
        struct helper *helper = &walkers->helpers[i];
        if (helper->left_count)
            return &helper->left[--helper->left_count];
    }
    return NULL;
}

const struct generation_range *walkers_take(struct heap_walk *heap)
{
    struct walkers *walkers = heap->walkers;
    if (walkers->has_failed || (heap->helper && heap->helper->left_count))
        return NULL;
    if (walkers->is_recalled)
        return take_left(walkers);
    /* A large range is best begun early, and by a helper: the lead is needed where classes are. */
    bool prefers_large = heap->helper != NULL;
    const struct generation_range *range = take_sized(walkers, prefers_large);
    return range ? range : take_sized(walkers, !prefers_large);
}

/* Leaves the object's range to the lead, from the object on, and returns the range's end. The
 * helper takes no new range after this, so `left` needs room only for those that it has in hand. */
static uintptr_t leave_rest(struct walkers *walkers, struct helper *helper, uintptr_t object)
{
    const struct heap_walk *lead = walkers->lead;
    for (uint32_t i = 0; i < lead->range_count && helper->left_count < CENSUS_LANE_COUNT; i++) {
        const struct generation_range *range = &lead->ranges[i];
        if (object - range->start >= range->size)
            continue;
        uintptr_t end = range->start + range->size;
        helper->left[helper->left_count++] = (struct generation_range){
            .generation = range->generation, .start = object, .size = end - object};
        return end;
    }
    return CENSUS_STOPPED;
}

/* --- Checking classes --- */

/* What the lead does for a helper that asks. It writes to no stream, as the lead may be in the
 * middle of an array. */
static void check_class(void *context, uint32_t index)
{
    struct walkers *walkers = context;
    struct helper *helper = &walkers->helpers[index];
    struct heap_walk *lead = walkers->lead;
    uintptr_t object = helper->asked.start;
    if (has_failed(lead) || lead->uses_api ||
        !walkers->steps.is_object(lead, object, helper->asked.end))
        return;
    if (class_is_free_space(object_class(object)))
        walkers->free_space_class = (uintptr_t)object_class(object);
    else
        helper->asked_loader = api_check_class(lead, object);
}

/* `class` may be any word, so it is only compared and never read through. */
static bool may_read(const struct walkers *walkers, const struct heap_walk *heap, uintptr_t class)
{
    return class && (known_class_is(known_class_entry(heap->known, class), class) ||
                     class == walkers->free_space_class ||
                     walkers->checked_classes[class_table_find(heap->walk->classes, class)]);
}

uintptr_t walkers_admit(struct heap_walk *heap, uintptr_t object, uintptr_t end)
{
    struct walkers *walkers = heap->walkers;
    struct helper *helper = heap->helper;
    if (!helper) {
        crew_serve(&walkers->crew);
        return object;
    }
    uintptr_t class = (uintptr_t)object_class(object);
    if (likely(may_read(walkers, heap, class)))
        return object;
    helper->asked = (struct span){object, end};
    helper->asked_loader = 0;
    if (!crew_ask(&walkers->crew, (uint32_t)(helper - walkers->helpers)) ||
        !may_read(walkers, heap, class))
        return leave_rest(walkers, helper, object);
    if (helper->asked_loader)
        walk_add_link(heap->walk, SLOT_LOADER, class_table_find(heap->walk->classes, class),
                      helper->asked_loader);
    return object;
}

/* --- The walk --- */

static void help(void *context, uint32_t index)
{
    struct walkers *walkers = context;
    struct heap_walk *heap = &walkers->helpers[index].heap;
    walkers->steps.walk(heap);
    census_settle_all(&heap->known->census);
    if (heap->is_full) {
        calls_end_walk(heap->calls);
        walk_end_stream(heap->walk);
    }
    if (has_failed(heap))
        walkers->has_failed = true;
}

void walkers_call(struct heap_walk *lead, struct walker_steps steps)
{
    struct walkers *walkers = lead->walkers;
    walkers->steps = steps;
    for (size_t i = 0; i < walkers->crew.helper_count; i++)
        walkers->helpers[i].walk.stream.deadline_ns = lead->walk->stream.deadline_ns;
    lead->walk->chore = (struct walk_chore){serve_helpers, &walkers->crew};
    crew_call(&walkers->crew, (struct crew_job){walkers, help, check_class});
}

void walkers_recall(struct heap_walk *lead)
{
    struct walkers *walkers = lead->walkers;
    if (has_failed(lead))
        walkers->has_failed = true;
    crew_recall(&walkers->crew);
    walkers->is_recalled = true;
    lead->walk->chore = (struct walk_chore){0};
}

void walkers_gather(struct heap_walk *lead)
{
    struct walkers *walkers = lead->walkers;
    for (size_t i = 0; i < walkers->crew.helper_count; i++) {
        const struct heap_walk *heap = &walkers->helpers[i].heap;
        walk_add_helper(lead->walk, heap->walk);
        lead->known->free_bytes += heap->known->free_bytes;
        lead->is_lost |= heap->is_lost;
    }
    if (lead->is_full)
        walk_end_stream(lead->walk);
}
