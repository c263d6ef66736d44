#include "agent/mono/collections.h"

#include <mono/metadata/mono-gc.h>
#include <string.h>

#include "agent/mono/gate.h"
#include "agent/mono/old_space.h"
#include "agent/mono/settings.h"
#include "agent/mono/state.h"
#include "agent/resident.h"

/* Where the old space cannot be followed: so few objects are counted at every collection, and more
 * of them now and then. */
enum { FEW_OBJECTS = 50000 };

struct follower {
    struct session *session;
    struct heap_classes classes;
    const struct sgen *sgen;
    bool can_follow_moves;
    bool knows_old;    /* if not, `old` and `large` hold only what this pause has promoted */
    bool is_too_large; /* the last count of the whole heap reached the pause limit */
    uint64_t object_count, next_recount_ns; /* from the last count of the whole heap */
    uint64_t cost_ns;                       /* of this pause so far */
    struct tally young[WIRE_MAX_CLASSES], old[WIRE_MAX_CLASSES], large[WIRE_MAX_CLASSES];
    struct tally live[WIRE_MAX_CLASSES];
    struct tally freed[WIRE_MAX_CLASSES]; /* until the restart: what there was at the stop */
    uint8_t buffer[COLLECTION_BUFFER_SIZE];
};

static _Atomic(struct follower *) followers[RESIDENT_MAX_SESSIONS];
/* Those that the current pause serves. */
static struct follower *served[RESIDENT_MAX_SESSIONS];
static size_t served_count;
static atomic_uint serving; /* counts up, and is odd while they are in use */

static void clear(const struct follower *follower, struct tally *tallies)
{
    memset(tallies, 0, class_table_limit(follower->classes.table) * sizeof *tallies);
}

static void count_young(struct follower *follower)
{
    clear(follower, follower->young);
    heap_census(follower->classes, follower->young, NULL, NULL, UINT64_MAX);
}

/* Returns the number of objects. */
static uint64_t add_up(const struct follower *follower, struct tally *sums)
{
    uint64_t count = 0;
    for (uint32_t n = 0, limit = class_table_limit(follower->classes.table); n < limit; n++) {
        sums[n].count =
            follower->young[n].count + follower->old[n].count + follower->large[n].count;
        sums[n].bytes =
            follower->young[n].bytes + follower->old[n].bytes + follower->large[n].bytes;
        count += sums[n].count;
    }
    return count;
}

static void forget_old(struct follower *follower)
{
    clear(follower, follower->old);
    clear(follower, follower->large);
    follower->knows_old = false;
}

/* Or the young objects alone, if the others would take too long. */
static void count_all(struct follower *follower)
{
    uint64_t start = agent_now();
    forget_old(follower);
    if (follower->is_too_large && start < follower->next_recount_ns) {
        count_young(follower);
        return;
    }
    clear(follower, follower->young);
    follower->knows_old =
        heap_census(follower->classes, follower->young, follower->old, follower->large,
                    start + follower->session->follow_pause_ns - follower->cost_ns);
    follower->is_too_large = !follower->knows_old;
    if (follower->is_too_large)
        forget_old(follower);
    follower->next_recount_ns = session_next_count_ns(follower->session, start);
}

static void count_before(struct follower *follower, const struct pause *pause)
{
    bool may_free_old = pause->is_blocking_major || pause->is_marking;
    bool is_cheap =
        follower->object_count <= FEW_OBJECTS || agent_now() > follower->next_recount_ns;
    if (follower->sgen && follower->knows_old &&
        old_space_count_arrivals(follower->classes, follower->old)) {
        count_young(follower);
        clear(follower, follower->large);
        old_space_count_large(follower->sgen, follower->classes, follower->large);
    } else if (follower->sgen || may_free_old || is_cheap || !follower->can_follow_moves) {
        count_all(follower);
    } else {
        count_young(follower);
        forget_old(follower);
    }
    add_up(follower, follower->freed);
}

void collections_at_stop(const struct pause *pause)
{
    serving++;
    served_count = 0;
    for (size_t i = 0; i < RESIDENT_MAX_SESSIONS; i++) {
        struct follower *follower = followers[i];
        if (!follower || gate_is_closed())
            continue;
        served[served_count++] = follower;
        uint64_t start = agent_now();
        follower->cost_ns = 0;
        count_before(follower, pause);
        follower->cost_ns = agent_now() - start;
    }
    old_space_watch(served_count ? served[0]->sgen : NULL);
}

/* Pairs of an old and a new address. The last ones come just before the restart. */
static void on_moves(MonoProfiler *profiler, MonoObject *const *objects, uint64_t count)
{
    (void)profiler;
    uint64_t start = agent_now();
    for (uint64_t i = 1; i < count; i += 2) {
        if (mono_gc_get_generation(objects[i]) == 0)
            continue;
        for (size_t f = 0; f < served_count; f++)
            heap_count(served[f]->classes, served[f]->old, objects[i]);
    }
    uint64_t cost = agent_now() - start;
    for (size_t f = 0; f < served_count; f++)
        served[f]->cost_ns += cost;
}

static void ignore_moves(MonoProfiler *profiler, MonoObject *const *objects, uint64_t count)
{
    (void)profiler, (void)objects, (void)count;
}

void collections_at_start(const struct pause *pause, bool is_major)
{
    if (!served_count || !served[0]->can_follow_moves || pause->is_blocking_major)
        return;
    if (!is_major)
        mono_profiler_set_gc_moves_callback(pause->profiler, on_moves);
    else if (!pause->begins_marking) /* with no callback, Mono would keep them for the next pause */
        mono_profiler_set_gc_moves_callback(pause->profiler, ignore_moves);
}

/* False if anything grew, which no collection can cause. */
static bool subtract_live(struct follower *follower)
{
    for (uint32_t n = 1, limit = class_table_limit(follower->classes.table); n < limit; n++) {
        struct tally *freed = &follower->freed[n];
        if (__builtin_sub_overflow(freed->count, follower->live[n].count, &freed->count) ||
            __builtin_sub_overflow(freed->bytes, follower->live[n].bytes, &freed->bytes))
            return false;
    }
    return true;
}

static void report_collection(struct follower *follower, const struct pause *pause)
{
    uint64_t start = agent_now();
    bool is_major = pause->has_ended[1];
    bool needs_recount = is_major || !follower->can_follow_moves;
    bool knows_freed = follower->knows_old || !needs_recount;
    (needs_recount ? count_all : count_young)(follower);
    uint64_t object_count = add_up(follower, follower->live);
    if (follower->knows_old)
        follower->object_count = object_count;

    struct wire_summary summary = summary_blank(METHOD_OWN_GC);
    pause_describe(pause, &summary);
    if (follower->live[0].count) {
        knows_freed = false;
        summary.flags |= SUMMARY_LIVE_UNKNOWN;
        summary.note = "the program has more classes than a recording can hold";
    } else if (follower->is_too_large) {
        knows_freed = !needs_recount && subtract_live(follower);
        summary.flags |= SUMMARY_LIVE_UNKNOWN;
        summary.note = WIRE_NOTE_PAUSE_LIMIT;
    } else if (pause->may_remove_domain && follower->knows_old) {
        knows_freed = false;
        summary.note = "a domain was unloaded in the same pause";
    } else if (!knows_freed || !subtract_live(follower)) {
        knows_freed = follower->knows_old = false;
        summary.flags |= is_major ? 0 : SUMMARY_LIVE_UNKNOWN;
        summary.note = "the old space was not counted before this collection";
    } else if (!follower->knows_old) {
        summary.flags |= SUMMARY_LIVE_UNKNOWN;
        summary.note = "on this build of Mono, live counts would take a walk of the old space";
    }
    summary.working_set_bytes = agent_working_set();
    summary.pause_ns = (int64_t)(follower->cost_ns + agent_now() - start);
    session_post_collection(follower->session, follower->buffer, &summary, follower->live,
                            knows_freed ? follower->freed : NULL);
}

void collections_at_restart(const struct pause *pause)
{
    if (serving % 2 == 0)
        return;
    if (served_count)
        mono_profiler_set_gc_moves_callback(pause->profiler, NULL);
    for (size_t i = 0; i < served_count; i++) {
        if (pause->has_ended[0] || pause->has_ended[1])
            report_collection(served[i], pause);
        else
            served[i]->knows_old = false; /* a domain's objects have been removed */
    }
    served_count = 0;
    serving++;
}

bool collections_follow(struct session *session)
{
    struct follower *follower = agent_map(sizeof *follower);
    if (!follower)
        return fail_for_memory(session);
    follower->session = session;
    follower->classes = classes_of(session);
    follower->sgen = sgen_find();
    /* Mono's parallel workers report moves through a list that they share without a lock. */
    follower->can_follow_moves = !settings_read().has_parallel_workers;
    state_of(session)->follower = follower;
    for (size_t i = 0;; i = (i + 1) % RESIDENT_MAX_SESSIONS) {
        struct follower *none = NULL;
        if (atomic_compare_exchange_strong(&followers[i], &none, follower))
            return true;
    }
}

void collections_unfollow(struct session *session)
{
    struct follower *follower = state_of(session)->follower;
    if (!follower)
        return;
    for (size_t i = 0; i < RESIDENT_MAX_SESSIONS; i++) {
        if (followers[i] == follower)
            followers[i] = NULL;
    }
    for (unsigned pause = serving; pause % 2 && serving == pause;)
        agent_sleep(MILLISECOND_NS);
    agent_unmap(follower, sizeof *follower);
    state_of(session)->follower = NULL;
}
