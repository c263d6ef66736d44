/* A background collection sweeps generation 0 just after it has let the program run on, and the
 * program allocates in the gaps at once. Then nothing tells a survivor from a new object. So a
 * thread of ours stops the world again before that sweep, and counts when it is over.
 *
 * No event says that it is over. But the sweep never sleeps, and what follows it waits for the
 * world to run: it is over when all background threads stay asleep. One may also sleep in another
 * session's event callback, so the count stands only if none of them ran meanwhile. */
#include <errno.h>
#include <sched.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/coreclr/collections/state.h"
#include "agent/coreclr/host/gc_threads.h"

#define PATIENCE_NS (2 * SECOND_NS)
/* Another recorder may be holding the world for this same sweep, which we would keep waiting. */
#define OTHER_SUSPENSION_PATIENCE_NS (20 * MILLISECOND_NS)
#define POLL_NS (MILLISECOND_NS / 20)

enum { QUIET_POLLS = 4 };

static void give_up(struct collections *all)
{
    atomic_store(&all->background.collection.why_no_freed,
                 "the program could not be paused while generation 0 was swept");
}

static bool change_state(struct hold *hold, enum hold_state from, enum hold_state to)
{
    return atomic_compare_exchange_strong(&hold->state, &from, to);
}

/* --- On the GC's threads --- */

void hold_request(struct hold *hold)
{
    atomic_store(&hold->other_suspension_ns, 0);
    atomic_store(&hold->state, HOLD_WANTED);
    eventfd_write(hold->doorbell, 1);
}

void hold_await(struct collections *all, struct worker *worker)
{
    struct hold *hold = &all->hold;
    /* It must not sleep here, which another recorder would take for the end of the sweep. */
    for (uint64_t start = agent_now(); atomic_load(&hold->state) == HOLD_WANTED; sched_yield()) {
        uint64_t other = atomic_load(&hold->other_suspension_ns), now = agent_now();
        bool is_hopeless = now - start > PATIENCE_NS || atomic_load(&hold->is_ending) ||
                           atomic_load(&all->profiler->is_shutting_down) ||
                           (other && now - other > OTHER_SUSPENSION_PATIENCE_NS);
        if (is_hopeless && change_state(hold, HOLD_WANTED, HOLD_OFF))
            give_up(all);
    }
    atomic_store(&worker->sweeping_thread_id, (int)syscall(SYS_gettid));
}

void hold_on_event(struct collections *all, const struct event *event)
{
    struct hold *hold = &all->hold;
    if (event->id == EVENT_SUSPEND_END && pthread_self() != hold->thread)
        atomic_store(&hold->other_suspension_ns, agent_now());
    else if (event->id == EVENT_RESTART_BEGIN)
        atomic_store(&hold->other_suspension_ns, 0);
}

/* --- On our own thread --- */

/* All together, as one thread can wake another. */
static enum rest look_at_crew(const struct crew *crew, uint64_t *switches)
{
    size_t count = atomic_load(&crew->count);
    enum rest rest = count > MAX_WORKERS ? REST_UNKNOWN : REST_ASLEEP;
    *switches = 0;
    for (size_t i = 0; i < count && rest == REST_ASLEEP; i++) {
        int thread_id = atomic_load(&crew->workers[i].sweeping_thread_id);
        rest = thread_id ? gc_thread_read_rest(thread_id, switches) : REST_AWAKE;
    }
    return rest;
}

static bool await_sleep(const struct crew *crew, uint64_t *switches)
{
    uint64_t deadline_ns = agent_now() + PATIENCE_NS;
    for (int quiet_polls = 0; agent_now() < deadline_ns; agent_sleep(POLL_NS)) {
        uint64_t before = *switches;
        enum rest rest = look_at_crew(crew, switches);
        if (rest == REST_UNKNOWN)
            break;
        if (rest == REST_AWAKE)
            quiet_polls = 0;
        else if (*switches != before)
            quiet_polls = 1;
        else if (++quiet_polls == QUIET_POLLS)
            return true;
    }
    return false;
}

static void count_after_sweep(struct collections *all)
{
    struct collection *collection = &all->background.collection;
    uint64_t before = 0, after = 0;
    if (!await_sleep(&collection->crew, &before)) {
        atomic_store(&all->hold.is_ending, true);
        give_up(all);
        return;
    }
    /* The map is still that of the count before the sweep. What lies beyond it is newer. */
    collection_fail(
        all, collection,
        books_count(all, all->map.areas[AREA_GEN0], (struct booking){COLUMN_SWEPT, COLUMN_NONE}));
    if (look_at_crew(&collection->crew, &after) != REST_ASLEEP || after != before)
        give_up(all);
}

static void serve_request(struct collections *all)
{
    struct profiler *profiler = all->profiler;
    /* A runtime that shuts down waits for this lock. A snapshot that has it now waits for the end
     * of this collection, which does as well. */
    bool has_lock = agent_try_lock(&profiler->take_lock);
    if (suspension_enter(profiler) == SUSPENSION_HELD) {
        if (change_state(&all->hold, HOLD_WANTED, HOLD_TAKEN)) {
            /* Otherwise the background threads will not say that they go on. */
            if (atomic_load(&all->is_armed))
                count_after_sweep(all);
            atomic_fetch_add(&all->background.collection.added_ns,
                             agent_now() - profiler->suspension.start_ns);
            atomic_store(&all->hold.state, HOLD_OFF);
        }
        suspension_leave(profiler);
    }
    if (has_lock)
        pthread_mutex_unlock(&profiler->take_lock);
}

static void *serve(void *argument)
{
    struct collections *all = argument;
    while (!atomic_load(&all->hold.is_ending)) {
        eventfd_t rings = 0;
        if (eventfd_read(all->hold.doorbell, &rings) < 0 && errno != EINTR)
            break;
        if (atomic_load(&all->hold.state) == HOLD_WANTED)
            serve_request(all);
    }
    atomic_store(&all->hold.is_ending, true);
    return NULL;
}

bool hold_open(struct collections *all)
{
    struct hold *hold = &all->hold;
    hold->doorbell = agent_mark_descriptor(eventfd(0, EFD_CLOEXEC));
    hold->has_thread = hold->doorbell >= 0 && agent_thread_start(&hold->thread, serve, all);
    return hold->has_thread;
}

void hold_close(struct collections *all)
{
    struct hold *hold = &all->hold;
    atomic_store(&hold->is_ending, true);
    if (hold->has_thread) {
        eventfd_write(hold->doorbell, 1);
        agent_thread_join(hold->thread);
    }
    if (hold->doorbell >= 0)
        close(hold->doorbell);
}
