/* A collection that keeps the world stopped throughout. It freed what the condemned generations
 * held as it began, less their survivors. */
#include "agent/coreclr/collections/state.h"

static void fail(struct collections *all, const char *why)
{
    collection_fail(all, &all->blocking.collection, why);
}

/* --- As it starts --- */

static void reset(struct blocking *gc, uint32_t number, int generation)
{
    collection_reset(&gc->collection, number, generation);
    gc->why_no_live = NULL;
    gc->is_counted = gc->is_heard_out = false;
    gc->survivor_count = gc->count_start_ns = gc->count_end_ns = 0;
    gc->audit = (struct audit){0};
}

static void offer_condemned(struct collections *all)
{
    struct blocking *gc = &all->blocking;
    if (gc->collection.generation == 2)
        fail(all, atomic_load(&all->why_no_live));
    /* For a full collection, the ledger has generation 1 together with 2. */
    gc->condemned[0] = (struct span_queue){.spans = all->map.areas[AREA_GEN0]};
    gc->condemned[1] = (struct span_queue){.spans = all->map.areas[AREA_GEN1]};
    if (gc->collection.generation != 1)
        gc->condemned[1].spans.count = 0;
    audit_add_condemned(&gc->audit, gc->condemned[0].spans);
    audit_add_condemned(&gc->audit, gc->condemned[1].spans);
    atomic_store(&gc->collection.is_open, true);
}

void blocking_start(struct collections *all, uint32_t number, int generation, enum gc_type type)
{
    struct blocking *gc = &all->blocking;
    uint64_t start = agent_now();
    if (atomic_load(&gc->collection.is_open))
        fail(all, "the runtime did not report the end of a collection");
    reset(gc, number, generation);
    const char *why = books_read_map(all, false);
    fail(all, why);
    if (!why && type == GC_TYPE_BLOCKING && !atomic_load(&all->background.collection.is_open))
        books_ensure_baseline(all, generation == 2);
    if (background_is_sweeping_large(all))
        gc->why_no_live = "a background collection was sweeping the large objects";
    else if (!atomic_load(&all->why_no_live))
        collection_fail(all, &all->background.collection, books_add_born_old(all));
    offer_condemned(all);
    atomic_fetch_add(&gc->collection.added_ns, agent_now() - start);
}

void blocking_take_over(struct collections *all, const struct collection *announced)
{
    reset(&all->blocking, announced->number, announced->generation);
    atomic_store(&all->blocking.collection.added_ns, atomic_load(&announced->added_ns));
    offer_condemned(all);
}

/* --- While it marks: each of its threads helps, and marking moves nothing --- */

static bool has_work(const struct span_queue *queue)
{
    return atomic_load(&queue->taken) < queue->spans.count;
}

static void count_condemned(struct collections *all, const struct worker *worker)
{
    struct blocking *gc = &all->blocking;
    struct counter *counter = &all->counters[worker - gc->collection.crew.workers];
    uint64_t never = 0;
    atomic_compare_exchange_strong(&gc->count_start_ns, &never, agent_now());
    for (int generation = 0; generation < 2; generation++) {
        if (!has_work(&gc->condemned[generation]))
            continue;
        struct booking booking = {generation ? COLUMN_OLD : COLUMN_NONE, COLUMN_FREED};
        counter_begin(counter, &all->ledger, booking, NULL);
        counter_add_queue(counter, &gc->condemned[generation]);
        fail(all, counter_end(counter));
    }
    atomic_store(&gc->count_end_ns, agent_now());
}

/* --- When it has planned: the survivors are listed now, and counted once they have moved --- */

static void keep_survivors(struct blocking *gc, struct span span)
{
    if (span.start == span.end)
        return;
    size_t at = atomic_fetch_add(&gc->survivor_count, 1);
    if (at < MAX_SURVIVOR_SPANS)
        gc->survivors[at] = span;
}

static void list_moved(struct blocking *gc, const struct event *event)
{
    enum { ITEM_SIZE = 24 };
    struct span joined = {0};
    for (size_t at = RANGES_OFFSET; at + ITEM_SIZE <= event->size; at += ITEM_SIZE) {
        uintptr_t start = range_word(event, at + 8);
        if (start != joined.end) {
            keep_survivors(gc, joined);
            joined.start = start;
        }
        joined.end = start + range_word(event, at + 16);
    }
    keep_survivors(gc, joined);
}

/* What lies between two of these ranges in one region becomes free space, so they can be joined. */
static void list_swept(struct collections *all, const struct event *event)
{
    enum { ITEM_SIZE = 16 };
    struct span joined = {0};
    const struct span *region = NULL;
    for (size_t at = RANGES_OFFSET; at + ITEM_SIZE <= event->size; at += ITEM_SIZE) {
        uintptr_t start = range_word(event, at);
        if (!region || start < joined.end || start >= region->end) {
            keep_survivors(&all->blocking, joined);
            joined.start = start;
            region = spans_find(all->map.areas[AREA_GEN0], start);
            region = region ? region : spans_find(all->map.areas[AREA_GEN1], start);
        }
        joined.end = start + range_word(event, at + 8);
    }
    keep_survivors(&all->blocking, joined);
}

void blocking_on_event(struct collections *all, const struct event *event)
{
    struct blocking *gc = &all->blocking;
    if (event->id == EVENT_GENERATION_RANGE && gc->is_counted)
        gc->is_heard_out = true;
    if (event->id == EVENT_HEAP_HISTORY)
        audit_add_history(&gc->audit, event, gc->collection.generation);
    bool is_counting = event->id == EVENT_MARKED_ROOTS &&
                       (has_work(&gc->condemned[0]) || has_work(&gc->condemned[1]));
    bool is_listing = (event->id == EVENT_SURVIVING_RANGES || event->id == EVENT_MOVED_RANGES) &&
                      gc->collection.generation < 2;
    if (!is_counting && !is_listing)
        return;
    struct worker *worker = crew_join(&gc->collection.crew);
    if (!worker)
        fail(all, "the GC has more threads than heapdb can follow");
    else if (is_counting)
        count_condemned(all, worker);
    else if (!worker_accepts(worker, event))
        return;
    else if (event->id == EVENT_MOVED_RANGES)
        list_moved(gc, event);
    else
        list_swept(all, event);
}

/* --- As it ends --- */

static void count_whole_heap(struct collections *all)
{
    const struct spans *areas = all->map.areas;
    uint64_t deadline = agent_now() + all->session->follow_pause_ns -
                        atomic_load(&all->blocking.collection.added_ns);
    ledger_move_all(&all->ledger, COLUMN_OLD, COLUMN_FREED);
    ledger_move_all(&all->ledger, COLUMN_LARGE, COLUMN_FREED);
    large_forget(&all->large);
    fail(all, books_add_large(all, COLUMN_FREED));
    for (enum area area = AREA_GEN0; area <= AREA_GEN2; area++)
        fail(all,
             books_count_until(all, areas[area],
                               (struct booking){COLUMN_FREED, area ? COLUMN_OLD : COLUMN_NURSERY},
                               deadline));
}

static void count_survivors(struct collections *all, struct spans survivors)
{
    fail(all, books_count(all, survivors, (struct booking){COLUMN_FREED, COLUMN_OLD}));
    all->blocking.audit.counted.survivor_bytes = all->counters[0].span_bytes;
    /* Pinned and demoted ones, which the next collection will meet among the new objects. */
    fail(all,
         books_count(all, all->map.areas[AREA_GEN0], (struct booking){COLUMN_OLD, COLUMN_NURSERY}));
}

static bool has_listed_survivors(const struct blocking *gc)
{
    return gc->collection.generation < 2 && atomic_load(&gc->survivor_count) <= MAX_SURVIVOR_SPANS;
}

static void count_what_is_left(struct collections *all)
{
    struct blocking *gc = &all->blocking;
    struct spans survivors = {gc->survivors, atomic_load(&gc->survivor_count)};
    if (has_listed_survivors(gc))
        count_survivors(all, survivors);
    else if (!atomic_load(&all->why_no_live) && !atomic_load(&all->background.collection.is_open))
        count_whole_heap(all);
    else
        fail(all, "the survivors were too scattered to follow");
}

void blocking_finish(struct collections *all)
{
    struct blocking *gc = &all->blocking;
    uint64_t start = agent_now();
    if (has_work(&gc->condemned[0]) || has_work(&gc->condemned[1]))
        fail(all, "the runtime did not report its marking");
    fail(all, books_read_map(all, false));
    ledger_move_changed(&all->ledger, COLUMN_NURSERY, COLUMN_NONE);
    if (!atomic_load(&gc->collection.why_no_freed))
        count_what_is_left(all);
    atomic_fetch_add(&gc->collection.added_ns,
                     agent_now() - start + gc->count_end_ns - gc->count_start_ns);
    gc->is_counted = true;
}

void blocking_post(struct collections *all)
{
    struct blocking *gc = &all->blocking;
    /* A runtime that shuts down ends our events, and the survivors would then pass for freed. */
    if (!gc->is_heard_out)
        fail(all, "the runtime stopped reporting survivors");
    if (has_listed_survivors(gc) && !atomic_load(&gc->collection.why_no_freed))
        fail(all, audit_check(&gc->audit));
    collection_post(all, &gc->collection, COLUMN_FREED, gc->why_no_live);
    atomic_store(&gc->collection.is_open, false);
}
