#include "agent/mono/gate.h"

#include <stdatomic.h>

#include "agent/mono/exports.h"
#include "agent/system.h"

#define START_WAIT_NS (10 * SECOND_NS)

enum phase { PHASE_STARTING, PHASE_RUNNING, PHASE_ENDED };

static _Atomic enum phase phase;
static atomic_uint visitors;
static atomic_bool is_held;

/* The errand for our thread in the runtime; there is one at a time. */
static struct {
    pthread_mutex_t turn, lock;
    pthread_cond_t changed;
    bool has_thread;
    void (*run)(void *argument);
    void *argument;
} errand = {.turn = PTHREAD_MUTEX_INITIALIZER,
            .lock = PTHREAD_MUTEX_INITIALIZER,
            .changed = PTHREAD_COND_INITIALIZER};

bool gate_enter(void)
{
    visitors++;
    if (phase != PHASE_ENDED)
        return true;
    gate_leave();
    return false;
}

void gate_leave(void)
{
    visitors--;
}

static void *run_errands(void *unused)
{
    mono_threads_attach_tools_thread();
    pthread_mutex_lock(&errand.lock);
    for (;;) {
        while (!errand.run)
            pthread_cond_wait(&errand.changed, &errand.lock);
        errand.run(errand.argument);
        errand.run = NULL;
        pthread_cond_broadcast(&errand.changed);
    }
    return unused;
}

static bool hand_over(void (*run)(void *argument), void *argument)
{
    pthread_mutex_lock(&errand.turn);
    pthread_mutex_lock(&errand.lock);
    pthread_t thread;
    bool has_thread = errand.has_thread || agent_thread_start(&thread, run_errands, NULL);
    errand.has_thread = has_thread;
    errand.run = has_thread ? run : NULL;
    errand.argument = argument;
    pthread_cond_broadcast(&errand.changed);
    while (errand.run)
        pthread_cond_wait(&errand.changed, &errand.lock);
    pthread_mutex_unlock(&errand.lock);
    pthread_mutex_unlock(&errand.turn);
    return has_thread;
}

bool gate_await_start(void)
{
    for (uint64_t start = agent_now();
         phase == PHASE_STARTING && agent_now() - start < START_WAIT_NS;)
        agent_sleep(MILLISECOND_NS);
    return gate_is_open();
}

bool gate_call(void (*run)(void *argument), void *argument)
{
    if (!gate_await_start() || !gate_enter())
        return false;
    bool has_run = true;
    if (mono_thread_info_current_unchecked()) {
        void *frame = NULL, *region = mono_threads_enter_gc_unsafe_region(&frame);
        run(argument);
        mono_threads_exit_gc_unsafe_region(region, &frame);
    } else {
        has_run = hand_over(run, argument);
    }
    gate_leave();
    return has_run;
}

void gate_open(void)
{
    phase = PHASE_RUNNING;
}

void gate_close(void)
{
    phase = PHASE_ENDED;
    while (visitors)
        agent_sleep(MILLISECOND_NS);
}

bool gate_is_open(void)
{
    return phase == PHASE_RUNNING;
}

bool gate_is_closed(void)
{
    return phase == PHASE_ENDED;
}

bool gate_try_hold(void)
{
    return !atomic_exchange(&is_held, true);
}

bool gate_hold(uint64_t timeout_ns)
{
    for (uint64_t start = agent_now(); !gate_is_closed() && agent_now() - start < timeout_ns;) {
        if (gate_try_hold())
            return true;
        agent_sleep(MILLISECOND_NS / 4);
    }
    return false;
}

void gate_release(void)
{
    is_held = false;
}

void gate_run_blocking(void (*run)(void *argument), void *argument)
{
    /* A safe region cannot be entered from within one, and Mono calls us in both states. */
    void *outer_frame = NULL, *inner_frame = NULL;
    void *unsafe = mono_threads_enter_gc_unsafe_region(&outer_frame);
    void *safe = mono_threads_enter_gc_safe_region(&inner_frame);
    run(argument);
    mono_threads_exit_gc_safe_region(safe, &inner_frame);
    mono_threads_exit_gc_unsafe_region(unsafe, &outer_frame);
}
