#include "record/collect.h"

#include "base/clock.h"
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
    *collected = (struct collected){0};
    if (!target_find(options, &target.process, error) || !signals_catch(error) ||
        !(take.flags & (TAKE_ESTIMATE | TAKE_FLOOR)
              ? output_open(output, NULL, error)
              : output_open_for(output, options, &target.process, error)))
        return false;
    fate_watch(&target.departure.fate, &target.process);
    bool ok = output_begin_recording(output, &target.process, options, error) &&
              target_connect_for_one(&target, error) && take_one(&target, &take, error);
    ok = target_disconnect(&target, ok, error) && output_add_user_metadata(output, options, error);
    /* At once, as the status of a dead process may be there only until its parent takes it. */
    fate_is_sealed(&target.departure.fate);
    collected->process = target.process;
    collected->departure = target.departure;
    collected->snapshot = take.snapshot;
    collected->estimate = take.estimate;
    return output_end_recording(output, take.snapshot.snapshot_id ? "collect" : NULL, ok, error);
}

bool collect_finish(struct collected *collected, bool ok, struct error *error)
{
    ok = output_close(&collected->output, ok, error);
    /* Any other failure is most likely a consequence of the death, which replaces it. */
    if (collected->departure.fate.pid)
        ok = departure_await(&collected->departure, &collected->process, error) && ok;
    fate_close(&collected->departure.fate);
    return ok;
}
