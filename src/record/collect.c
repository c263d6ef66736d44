#include "record/collect.h"

#include "record/clock.h"
#include "record/signals.h"

#define BUSY_PATIENCE (5 * SECOND)

static bool take_one(struct target *target, struct take *take, struct error *error)
{
    bool was_waiting = target->session && target->session->intake.hello_flags & HELLO_WAITING;
    if (was_waiting && !session_tell(target->session, WIRE_RELEASE, error))
        return false;
    /* A program that was just let go has no heap for a moment. */
    for (int64_t deadline = clock_after(BUSY_PATIENCE);;) {
        if (!target_take(target, take, error))
            return false;
        if (take->answer == ANSWER_DONE)
            return true;
        *error = take->why_not;
        if (!was_waiting || take->failure != FAILURE_BUSY || clock_now() >= deadline ||
            !signals_sleep(20 * MILLISECOND, error))
            return false;
    }
}

bool collect(const struct capture_options *options, const char *label, struct collected *collected,
             struct error *error)
{
    struct output *output = &collected->output;
    struct target target = {.options = options, .output = output};
    struct take take = {.flags = options->take_flags,
                        .tags = {.trigger = "collect", .label = label, .stops_on_signal = true},
                        .deadline_ns = NEVER};
    *output = (struct output){0};
    if (!target_find(options, &target.process, error) || !signals_catch(error) ||
        !(take.flags & (TAKE_ESTIMATE | TAKE_FLOOR)
              ? output_open(output, NULL, error)
              : output_open_for(output, options, &target.process, error)))
        return false;
    bool ok = output_begin_recording(output, &target.process, options, error) &&
              target_connect_for_one(&target, error) && take_one(&target, &take, error);
    ok = session_close(target.session, ok, error) &&
         output_add_user_metadata(output, options, error);
    collected->process = target.process;
    collected->snapshot = take.snapshot;
    collected->estimate = take.estimate;
    return output_end_recording(output, take.snapshot.snapshot_id ? "collect" : NULL, ok, error);
}
