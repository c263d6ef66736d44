#include "agent/crew.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

enum stage { STAGE_WAITING, STAGE_CALLED, STAGE_RECALLED, STAGE_DISMISSED };

/* Of <linux/futex.h>, which not every C library comes with. */
enum { PRIVATE_FUTEX_WAIT = 128, PRIVATE_FUTEX_WAKE = 129 };

/* A lead that has a core answers sooner than this. */
#define PROMPT_ANSWER_NS (MILLISECOND_NS / 4)
#define NAP_NS (MILLISECOND_NS / 10)

/* May also return for no reason. */
static void sleep_while(_Atomic uint32_t *word, uint32_t value)
{
    syscall(SYS_futex, word, PRIVATE_FUTEX_WAIT, value, NULL, NULL, 0);
}

static void wake_all(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, PRIVATE_FUTEX_WAKE, CREW_MAX_HELPERS, NULL, NULL, 0);
}

static void work_unless_late(struct crew *crew, uint32_t helper)
{
    /* In this order, either the recall sees the helper or the helper sees the recall. */
    crew->working_count++;
    if (crew->stage == STAGE_CALLED)
        crew->job.work(crew->job.context, helper);
    if (--crew->working_count == 0)
        wake_all(&crew->working_count);
}

static void *run_helper(void *argument)
{
    struct crew_seat *seat = argument;
    struct crew *crew = seat->crew;
    while (crew->stage == STAGE_WAITING)
        sleep_while(&crew->stage, STAGE_WAITING);
    if (crew->stage == STAGE_CALLED)
        work_unless_late(crew, (uint32_t)(seat - crew->seats));
    /* A thread's end runs the C library's code, which has no place in a pause. */
    for (uint32_t stage = crew->stage; stage != STAGE_DISMISSED; stage = crew->stage)
        sleep_while(&crew->stage, stage);
    return NULL;
}

void crew_start(struct crew *crew, uint32_t wanted)
{
    for (; crew->helper_count < wanted && crew->helper_count < CREW_MAX_HELPERS;
         crew->helper_count++) {
        struct crew_seat *seat = &crew->seats[crew->helper_count];
        seat->crew = crew;
        if (!agent_helper_start(&seat->thread, run_helper, seat))
            return;
    }
}

void crew_call(struct crew *crew, struct crew_job job)
{
    crew->job = job;
    crew->stage = STAGE_CALLED;
    wake_all(&crew->stage);
}

void crew_run_errands(struct crew *crew)
{
    for (uint32_t askers = crew->askers; askers; askers &= askers - 1) {
        uint32_t helper = (uint32_t)__builtin_ctz(askers);
        crew->job.errand(crew->job.context, helper);
        crew->askers &= ~(1U << helper);
    }
}

void crew_recall(struct crew *crew)
{
    crew->stage = STAGE_RECALLED;
    for (uint32_t count = crew->working_count; count; count = crew->working_count)
        sleep_while(&crew->working_count, count);
}

void crew_dismiss(struct crew *crew)
{
    crew->stage = STAGE_DISMISSED;
    wake_all(&crew->stage);
    for (; crew->helper_count; crew->helper_count--)
        agent_thread_join(crew->seats[crew->helper_count - 1].thread);
}

/* The helper polls, as waking it would cost the lead more than the errand does. */
bool crew_ask(struct crew *crew, uint32_t helper)
{
    uint32_t bit = 1U << helper;
    crew->askers |= bit;
    for (uint64_t start = agent_now(); crew->askers & bit;) {
        if (crew->stage != STAGE_CALLED)
            return !(atomic_fetch_and(&crew->askers, ~bit) & bit);
        if (agent_now() - start < PROMPT_ANSWER_NS)
            sched_yield();
        else
            agent_sleep(NAP_NS);
    }
    return true;
}
