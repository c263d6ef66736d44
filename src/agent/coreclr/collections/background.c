/* A background collection, which sweeps while the program runs and allocates in what it frees. So
 * each part of the heap is counted when it has been swept and not yet used again:
 *
 *   generation 0              before and after its sweep; see hold.c
 *   large and pinned objects  as the last thread ends its sweep, when their allocation is locked
 *   generations 1 and 2       in the pause in which the runtime lists the survivors; only
 *                             collections add to these, so the ledger says what was there */
#include "agent/coreclr/collections/state.h"

/* Of the runtime's private provider. Every background thread raises each, in this order. */
enum {
    PRIVATE_BEGIN = 11,
    PRIVATE_MARKING_DONE = 15, /* the world is stopped */
    PRIVATE_YOUNG_SWEEP_BEGIN = 16,
    PRIVATE_LARGE_SWEEP_BEGIN = 26,
    PRIVATE_SWEEP_END = 17,
};

static void fail(struct collections *all, const char *why)
{
    collection_fail(all, &all->background.collection, why);
}

static bool change_phase(struct background *gc, enum background_phase from,
                         enum background_phase to)
{
    return atomic_compare_exchange_strong(&gc->phase, &from, to);
}

static bool has_baseline(const struct collections *all)
{
    return !atomic_load(&all->why_no_live);
}

/* The world is stopped, and the background threads have not begun. */
void background_start(struct collections *all, uint32_t number)
{
    struct background *gc = &all->background;
    uint64_t start = agent_now();
    gc->phase = PHASE_MARKING;
    gc->swept_count = 0;
    gc->has_survivors = false;
    collection_reset(&gc->collection, number, 2);
    atomic_store(&gc->collection.is_open, true);
    const char *why = books_read_map(all, false);
    if (!why)
        books_ensure_baseline(all, true);
    fail(all, why ? why : atomic_load(&all->why_no_live));
    if (has_baseline(all))
        fail(all, books_add_born_old(all));
    atomic_fetch_add(&gc->collection.added_ns, agent_now() - start);
}

bool background_is_sweeping_large(const struct collections *all)
{
    return atomic_load(&all->background.collection.is_open) &&
           atomic_load(&all->background.phase) == PHASE_SWEEPING_LARGE;
}

static void count_before_sweep(struct collections *all)
{
    uint64_t start = agent_now();
    fail(all, books_read_map(all, true));
    if (has_baseline(all))
        fail(all, books_add_large(all, COLUMN_NONE));
    if (has_baseline(all))
        fail(all, books_count(all, all->map.areas[AREA_GEN0],
                              (struct booking){COLUMN_NONE, COLUMN_SWEPT}));
    if (has_baseline(all) && all->counters[0].object_count)
        hold_request(&all->hold);
    atomic_fetch_add(&all->background.collection.added_ns, agent_now() - start);
}

static void count_swept_large(struct collections *all)
{
    fail(all, books_read_map(all, true));
    struct counter *survivors = &all->counters[0], *added = &all->counters[1];
    ledger_move_all(&all->ledger, COLUMN_LARGE, COLUMN_SWEPT);
    counter_begin(survivors, &all->ledger, (struct booking){COLUMN_SWEPT, COLUMN_LARGE}, NULL);
    counter_begin(added, &all->ledger, (struct booking){COLUMN_NONE, COLUMN_LARGE}, NULL);
    large_add_swept(&all->large, all->map.areas[AREA_LARGE], survivors, added);
    fail(all, counter_end(added));
    fail(all, counter_end(survivors));
}

static void end_sweep(struct collections *all, struct worker *worker)
{
    struct background *gc = &all->background;
    if (worker->has_swept)
        return;
    worker->has_swept = true;
    if (atomic_fetch_add(&gc->swept_count, 1) + 1 < atomic_load(&gc->collection.crew.count) ||
        atomic_load(&gc->phase) != PHASE_SWEEPING_LARGE)
        return;
    if (has_baseline(all))
        count_swept_large(all);
    atomic_store(&gc->phase, PHASE_SWEPT);
}

void background_on_private_event(struct collections *all, const struct event *event)
{
    struct background *gc = &all->background;
    struct crew *crew = &gc->collection.crew;
    struct worker *worker = event->id == PRIVATE_BEGIN ? crew_join(crew) : crew_find(crew);
    if (!worker)
        return;
    if (event->id == PRIVATE_MARKING_DONE && change_phase(gc, PHASE_MARKING, PHASE_SWEEPING))
        count_before_sweep(all);
    else if (event->id == PRIVATE_YOUNG_SWEEP_BEGIN)
        hold_await(all, worker);
    else if (event->id == PRIVATE_LARGE_SWEEP_BEGIN)
        change_phase(gc, PHASE_SWEEPING, PHASE_SWEEPING_LARGE);
    else if (event->id == PRIVATE_SWEEP_END)
        end_sweep(all, worker);
}

/* --- The last pause, in which every object on the heap is listed as a survivor --- */

struct recount {
    struct collections *all;
    struct counter *counter;
    struct generation_range region; /* of the latest range */
    enum column column;             /* COLUMN_NONE for objects that are counted elsewhere */
    struct span batch[64];
    size_t batch_size;
};

static void count_batch(struct recount *recount)
{
    counter_add_spans(recount->counter, (struct spans){recount->batch, recount->batch_size});
    recount->batch_size = 0;
}

static void change_column(struct recount *recount, enum column column)
{
    if (column == recount->column)
        return;
    if (recount->column != COLUMN_NONE) {
        count_batch(recount);
        fail(recount->all, counter_end(recount->counter));
    }
    recount->column = column;
    struct booking booking = {column == COLUMN_OLD ? COLUMN_SWEPT : COLUMN_NONE, column};
    counter_begin(recount->counter, &recount->all->ledger, booking, NULL);
    recount->counter->deadline_ns =
        recount->all->background.suspend_ns + recount->all->session->follow_pause_ns;
}

static bool enter_region(struct recount *recount, uintptr_t address)
{
    struct generation_range *region = &recount->region;
    if (COM_CALL(recount->all->profiler->info, INFO_GET_OBJECT_GENERATION, address, region) < 0 ||
        address - region->start >= region->size) {
        fail(recount->all, "the runtime listed survivors outside its generations");
        return false;
    }
    enum column small = region->generation == 0 ? COLUMN_NURSERY : COLUMN_OLD;
    change_column(recount, region->generation >= GENERATION_LARGE ? COLUMN_NONE : small);
    return true;
}

/* Only free space lies between the ranges, so those of one region are joined. Without regions, a
 * range can reach from one generation into the next. */
static bool add_range(struct recount *recount, struct span range)
{
    enum { BATCH_CAPACITY = sizeof recount->batch / sizeof *recount->batch };
    const struct generation_range *region = &recount->region;
    while (range.start < range.end) {
        bool is_same_region = range.start - region->start < region->size;
        if (!is_same_region && !enter_region(recount, range.start))
            return false;
        uintptr_t region_end = region->start + region->size;
        struct span part = {range.start, range.end < region_end ? range.end : region_end};
        range.start = part.end;
        if (recount->column == COLUMN_NONE)
            continue;
        if (is_same_region) {
            recount->batch[recount->batch_size - 1].end = part.end;
            continue;
        }
        if (recount->batch_size == BATCH_CAPACITY)
            count_batch(recount);
        recount->batch[recount->batch_size++] = part;
    }
    return true;
}

static void count_survivors(struct collections *all, struct worker *worker,
                            const struct event *event)
{
    enum { ITEM_SIZE = 16 };
    struct recount recount = {.all = all,
                              .counter =
                                  &all->counters[worker - all->background.collection.crew.workers],
                              .column = COLUMN_NONE};
    atomic_store(&all->background.has_survivors, true);
    for (size_t at = RANGES_OFFSET; at + ITEM_SIZE <= event->size; at += ITEM_SIZE) {
        uintptr_t start = range_word(event, at);
        if (!add_range(&recount, (struct span){start, start + range_word(event, at + 8)}))
            break;
    }
    change_column(&recount, COLUMN_NONE);
}

static void finish_recount(struct collections *all)
{
    struct background *gc = &all->background;
    if (has_baseline(all) && !atomic_load(&gc->has_survivors))
        fail(all, "the runtime did not list a background collection's survivors");
    fail(all, books_read_map(all, true));
    if (has_baseline(all))
        fail(all, books_add_born_old(all));
    /* The runtime makes this pause only because we ask for survivors. */
    atomic_fetch_add(&gc->collection.added_ns, agent_now() - gc->suspend_ns);
    collection_post(all, &gc->collection, COLUMN_SWEPT, NULL);
}

void background_on_event(struct collections *all, const struct event *event)
{
    struct background *gc = &all->background;
    /* Only a blocking collection reports this. The GC falls back to one when its background threads
     * have not started in time. */
    if (event->id == EVENT_MARKED_ROOTS && change_phase(gc, PHASE_MARKING, PHASE_POSTED)) {
        blocking_take_over(all, &gc->collection);
        atomic_store(&gc->collection.is_open, false);
        blocking_on_event(all, event);
    }
    enum background_phase phase = atomic_load(&gc->phase);
    struct worker *worker = phase >= PHASE_SWEPT ? crew_find(&gc->collection.crew) : NULL;
    if (!worker)
        return;
    if (event->id == EVENT_SUSPEND_BEGIN && phase == PHASE_SWEPT) {
        gc->suspend_ns = agent_now();
    } else if (event->id == EVENT_SUSPEND_END && change_phase(gc, PHASE_SWEPT, PHASE_RECOUNTING)) {
        ledger_move_all(&all->ledger, COLUMN_OLD, COLUMN_SWEPT);
        ledger_move_all(&all->ledger, COLUMN_NURSERY, COLUMN_NONE);
    } else if (event->id == EVENT_SURVIVING_RANGES && phase == PHASE_RECOUNTING) {
        if (has_baseline(all) && worker_accepts(worker, event))
            count_survivors(all, worker, event);
    } else if (event->id == EVENT_RESTART_BEGIN &&
               change_phase(gc, PHASE_RECOUNTING, PHASE_POSTED)) {
        finish_recount(all);
    }
}

void background_on_session_end(struct collections *all)
{
    if (atomic_load(&all->background.collection.is_open) &&
        atomic_load(&all->background.phase) == PHASE_RECOUNTING)
        fail(all, "the runtime may have stopped reporting survivors");
}

/* The program runs, but no other collection can start. */
void background_end(struct collections *all, uint32_t number)
{
    struct collection *collection = &all->background.collection;
    if (number != all->last_full_posted) {
        bool was_followed = atomic_load(&collection->is_open);
        if (!was_followed)
            collection_reset(collection, number, 2);
        fail(all, was_followed ? "the runtime did not report a background collection's steps"
                               : "this background collection began before the recording");
        collection_post(all, collection, COLUMN_SWEPT, NULL);
    }
    atomic_store(&collection->is_open, false);
}
