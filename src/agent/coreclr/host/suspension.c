#include "agent/coreclr/host/suspension.h"

#include <stdlib.h>
#include <string.h>

#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/turns.h"

#define RETRY_NS (MILLISECOND_NS / 10)
#define PATIENCE_NS (60 * SECOND_NS)

static bool is_switched_on(const char *variable)
{
    const char *value = getenv(variable);
    return value && value[strspn(value, "0")];
}

/* In a list of "PATH={CLSID};". Ours is loaded at start-up only as a guest. */
static bool lists_other_profiler(const char *variable)
{
    for (const char *id = getenv(variable); id && (id = strstr(id, "={")); id++)
        if (strncasecmp(id + 1, CLSID_TEXT_GUEST, strlen(CLSID_TEXT_GUEST)) != 0)
            return true;
    return false;
}

static bool has_other_profiler(void)
{
    return is_switched_on("CORECLR_ENABLE_PROFILING") ||
           (is_switched_on("CORECLR_ENABLE_NOTIFICATION_PROFILERS") &&
            (lists_other_profiler("CORECLR_NOTIFICATION_PROFILERS") ||
             lists_other_profiler("CORECLR_NOTIFICATION_PROFILERS_64") ||
             lists_other_profiler("CORECLR_NOTIFICATION_PROFILERS_ARM64")));
}

bool suspension_is_safe(const struct profiler *profiler)
{
    return clr_is(&profiler->layout, CLR_SUSPENSIONS_MAY_OVERLAP) || !has_other_profiler();
}

static void replace_callback_thread(struct suspension *suspension, pthread_t from, pthread_t to)
{
    for (size_t i = 0; i < 2; i++) {
        pthread_t expected = from;
        if (atomic_compare_exchange_strong(&suspension->in_gc_callback[i], &expected, to))
            return;
    }
}

void suspension_enter_gc_callback(struct suspension *suspension)
{
    replace_callback_thread(suspension, 0, pthread_self());
}

void suspension_leave_gc_callback(struct suspension *suspension)
{
    replace_callback_thread(suspension, pthread_self(), 0);
}

enum suspension_result suspension_enter(struct profiler *profiler)
{
    struct suspension *suspension = &profiler->suspension;
    pthread_t self = pthread_self();
    if (atomic_load(&suspension->in_gc_callback[0]) == self ||
        atomic_load(&suspension->in_gc_callback[1]) == self)
        return SUSPENSION_IN_GC_CALLBACK;
    if (atomic_load(&suspension->holder) == self) {
        suspension->depth++;
        return SUSPENSION_HELD;
    }
    bool needs_turn = !clr_is(&profiler->layout, CLR_SUSPENSIONS_MAY_OVERLAP);
    int turn = needs_turn ? turn_await(TURN_TO_SUSPEND) : -1;
    if (needs_turn && turn < 0)
        return SUSPENSION_REFUSED;
    uint64_t deadline = agent_now() + PATIENCE_NS;
    for (uint64_t now = agent_now(); now < deadline; now = agent_now()) {
        if (atomic_load(&profiler->has_shut_down))
            break;
        hresult result = COM_CALL(profiler->info, INFO_SUSPEND_RUNTIME);
        if (result >= 0) {
            atomic_store(&suspension->holder, self);
            suspension->depth = 1;
            suspension->turn = turn;
            suspension->start_ns = now;
            return SUSPENSION_HELD;
        }
        if (result != COM_SUSPENSION_IN_PROGRESS)
            break;
        agent_sleep(RETRY_NS);
    }
    turn_end(turn);
    return SUSPENSION_REFUSED;
}

void suspension_leave(struct profiler *profiler)
{
    struct suspension *suspension = &profiler->suspension;
    if (--suspension->depth > 0)
        return;
    int turn = suspension->turn;
    atomic_store(&suspension->holder, 0);
    COM_CALL(profiler->info, INFO_RESUME_RUNTIME);
    turn_end(turn);
}
