#include "agent/mono/gate.h"

#include <stdatomic.h>
#include <unistd.h>

#include "agent/mono/exports.h"
#include "agent/system.h"

#define START_WAIT_NS (10 * SECOND_NS)

enum phase { PHASE_STARTING, PHASE_RUNNING, PHASE_ENDED };

static _Atomic enum phase phase;
static atomic_uint visitors;
static atomic_bool is_held;

bool gate_enter(void)
{
    for (uint64_t start = agent_now(); phase == PHASE_STARTING;) {
        if (agent_now() - start > START_WAIT_NS)
            return false;
        agent_sleep(MILLISECOND_NS);
    }
    if (!gate_enter_early())
        return false;
    if (!mono_thread_info_current_unchecked())
        mono_threads_attach_tools_thread();
    return true;
}

bool gate_enter_early(void)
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

void gate_detach_thread(void)
{
    /* Ending the thread would run Mono's destructor for it, in a runtime that is half gone. */
    while (!gate_enter_early())
        pause();
    if (phase != PHASE_STARTING && mono_thread_info_current_unchecked())
        mono_thread_info_detach();
    gate_leave();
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
