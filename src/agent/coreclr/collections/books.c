/* The steps that blocking and background collections have in common. */
#include "agent/coreclr/collections/state.h"

static const char unbalanced[] = "the counts before and after a collection did not add up";

void collection_reset(struct collection *collection, uint32_t number, int generation)
{
    struct crew *crew = &collection->crew;
    for (size_t count = atomic_exchange(&crew->count, 0), i = 0; i < count && i < MAX_WORKERS; i++)
        crew->workers[i] = (struct worker){0};
    collection->number = number;
    collection->generation = generation;
    atomic_store(&collection->why_no_freed, NULL);
    atomic_store(&collection->added_ns, 0);
}

void collection_fail(struct collections *all, struct collection *collection, const char *why)
{
    if (!why)
        return;
    atomic_store(&collection->why_no_freed, why);
    atomic_store(&all->why_no_live, why);
    /* What a background collection frees is found from the baseline. */
    atomic_store(&all->background.collection.why_no_freed, why);
}

static bool books_balance(const struct collections *all, const struct collection *collection,
                          enum column freed)
{
    return (atomic_load(&collection->why_no_freed) || ledger_is_sound(&all->ledger, freed)) &&
           (atomic_load(&all->why_no_live) || ledger_is_sound(&all->ledger, COLUMN_OLD));
}

void collection_post(struct collections *all, struct collection *collection, enum column freed,
                     const char *why_no_live)
{
    bool is_background = collection == &all->background.collection;
    /* Marks as changed the classes that it swept before the last young collection. */
    if (is_background)
        ledger_move_all(&all->ledger, COLUMN_SWEPT, COLUMN_SWEPT);
    if (!books_balance(all, collection, freed))
        collection_fail(all, collection, unbalanced);
    const char *why_no_freed = atomic_load(&collection->why_no_freed);
    why_no_live = why_no_live ? why_no_live : atomic_load(&all->why_no_live);

    struct wire_summary summary = summary_blank(METHOD_OWN_GC);
    summary.flags = (why_no_freed ? 0 : SUMMARY_FREED_KNOWN) |
                    (why_no_live ? SUMMARY_LIVE_UNKNOWN : 0) |
                    (is_background ? SUMMARY_BACKGROUND_GC : 0) |
                    (!is_background && collection->generation == 2 ? SUMMARY_AFTER_FULL_GC : 0);
    summary.note = why_no_freed ? why_no_freed : why_no_live;
    summary.gc_generation = collection->generation;
    summary.gc_number = collection->number;
    summary.pause_ns = (int64_t)atomic_load(&collection->added_ns);
    if (collection->generation == 2)
        all->last_full_posted = collection->number;
    journal_write(&all->journal, all->session, &all->ledger, &summary, freed,
                  !atomic_load(&all->background.collection.why_no_freed));
}

struct worker *crew_find(struct crew *crew)
{
    pthread_t self = pthread_self();
    size_t count = atomic_load(&crew->count);
    for (size_t i = 0; i < count && i < MAX_WORKERS; i++)
        if (atomic_load(&crew->workers[i].thread) == self)
            return &crew->workers[i];
    return NULL;
}

struct worker *crew_join(struct crew *crew)
{
    struct worker *worker = crew_find(crew);
    if (worker)
        return worker;
    size_t at = atomic_fetch_add(&crew->count, 1);
    if (at >= MAX_WORKERS)
        return NULL;
    atomic_store(&crew->workers[at].thread, pthread_self());
    return &crew->workers[at];
}

bool worker_accepts(struct worker *worker, const struct event *event)
{
    uintptr_t batch = event_u64(event, RANGES_OFFSET);
    bool is_new = batch != worker->last_batch;
    worker->last_batch = batch;
    return is_new;
}

const char *books_read_map(struct collections *all, bool is_between_collections)
{
    bool is_read = (is_between_collections ? heap_map_read_current
                                           : heap_map_read)(&all->map, all->profiler->info);
    return is_read ? NULL : "the runtime would not say where its generations lie";
}

static struct counter *begin_count(struct collections *all, struct booking booking)
{
    counter_begin(&all->counters[0], &all->ledger, booking, all->profiler->info);
    return &all->counters[0];
}

const char *books_count_until(struct collections *all, struct spans spans, struct booking booking,
                              uint64_t deadline_ns)
{
    struct counter *counter = begin_count(all, booking);
    counter->deadline_ns = deadline_ns;
    counter_add_spans(counter, spans);
    return counter_end(counter);
}

const char *books_count(struct collections *all, struct spans spans, struct booking booking)
{
    return books_count_until(all, spans, booking, UINT64_MAX);
}

const char *books_add_large(struct collections *all, enum column from)
{
    struct counter *counter = begin_count(all, (struct booking){from, COLUMN_LARGE});
    large_add_new(&all->large, all->map.areas[AREA_LARGE], counter);
    return counter_end(counter);
}

static const char *add_frozen(struct collections *all)
{
    struct counter *counter = begin_count(all, (struct booking){COLUMN_NONE, COLUMN_FROZEN});
    frozen_add_new(&all->frozen, all->profiler, counter);
    return counter_end(counter);
}

const char *books_add_born_old(struct collections *all)
{
    const char *why = books_add_large(all, COLUMN_NONE);
    return why ? why : add_frozen(all);
}

void books_ensure_baseline(struct collections *all, bool is_full_collection)
{
    uint64_t start = agent_now(), deadline = start + all->session->follow_pause_ns;
    const char *why = atomic_load(&all->why_no_live);
    bool is_urgent = is_full_collection && why != counter_is_late;
    if (!why || (!is_urgent && start < all->next_baseline_ns))
        return;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        ledger_move_all(&all->ledger, column, COLUMN_NONE);
    large_forget(&all->large);
    all->frozen = (struct frozen_marks){0};
    const struct booking old = {COLUMN_NONE, COLUMN_OLD};
    why = add_frozen(all);
    why = why ? why : books_count_until(all, all->map.areas[AREA_GEN1], old, deadline);
    why = why ? why : books_count_until(all, all->map.areas[AREA_GEN2], old, deadline);
    atomic_store(&all->why_no_live, why);
    all->next_baseline_ns = session_next_count_ns(all->session, start);
}
