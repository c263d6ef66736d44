#include "record/watch.h"

#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/console.h"
#include "base/proc_files.h"
#include "base/units.h"
#include "record/signals.h"

#define PROGRESS_PERIOD (250 * MILLISECOND)

enum {
    FEWEST_BEATS = 4,
    REST_RATIO = 10, /* after a pause, the process runs for this many times as long */
};

/* The sum of `count` gaps, of which the first is 1. */
static double widening_sum(double ratio, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum = sum * ratio + 1;
    return sum;
}

size_t watch_plan(int64_t duration_ns, int64_t beats[WATCH_MAX_SNAPSHOTS])
{
    int64_t seconds = duration_ns / SECOND;
    size_t count = seconds < FEWEST_BEATS          ? FEWEST_BEATS
                   : seconds > WATCH_MAX_SNAPSHOTS ? WATCH_MAX_SNAPSHOTS
                                                   : (size_t)seconds;
    double ratio = 1, too_high = 8;
    for (int halvings = 0; halvings < 32; halvings++) {
        double middle = (ratio + too_high) / 2;
        *(widening_sum(middle, count) <= (double)duration_ns / SECOND ? &ratio : &too_high) =
            middle;
    }
    for (size_t i = 0; i + 1 < count; i++)
        beats[i] = (int64_t)((double)duration_ns * widening_sum(ratio, i + 1) /
                             widening_sum(ratio, count));
    beats[count - 1] = duration_ns;
    return count;
}

static void measure_process(struct watch *watch)
{
    int64_t kibibytes = proc_file_number(proc_path(watch->process.pid, "status").text, "VmRSS:");
    if (kibibytes > 0)
        watch->last_resident_bytes = kibibytes * 1024;
}

bool watch_start(struct watch *watch, struct target *target, struct error *error)
{
    if (!session_try_follow(target->session, FOLLOW_ALLOC_SAMPLED, target->options->max_pause_ns,
                            &watch->why_no_samples, error))
        return false;
    watch->recording_id = target->output->recording_id;
    memcpy(watch->path, target->output->path, sizeof watch->path);
    watch->process = target->process;
    watch->beat_count = watch_plan(watch->duration_ns, watch->beats);
    watch->start_ns = clock_now();
    watch->object_bytes = watch->last_resident_bytes = UNMEASURED;
    measure_process(watch);
    watch->first_resident_bytes = watch->last_resident_bytes;
    console_note("watching %s (%d) for %s; Ctrl-C gives the verdict so far", target->process.name,
                 target->process.pid, units_duration(watch->duration_ns).text);
    if (watch->why_no_samples.message[0])
        console_note("going on without allocation samples: %s", watch->why_no_samples.message);
    return true;
}

/* A terminal has one line that rewrites itself, and a log a line for each snapshot. */
static void show_progress(const struct watch *watch, const struct target *target, bool is_news)
{
    int64_t elapsed = clock_now() - watch->start_ns, count = target->output->snapshot_count;
    int64_t seconds = (watch->duration_ns - 1) / SECOND + 1;
    char objects[64] = "", line[200];
    if (watch->object_bytes != UNMEASURED)
        snprintf(objects, sizeof objects, ", objects %s", units_size(watch->object_bytes).text);
    snprintf(line, sizeof line, "%lld of %lld s: %lld snapshot%s%s, working set %s",
             (long long)(elapsed / SECOND), (long long)seconds, (long long)count,
             count == 1 ? "" : "s", objects, units_size(watch->last_resident_bytes).text);
    if (console_shows_progress())
        console_progress(line, 0, 0);
    else if (is_news)
        console_note("%s", line);
}

static bool can_fork(const struct target *target)
{
    return target->process.runtime == RUNTIME_CORECLR;
}

/* Half of the limit, as estimates are rough and the heap grows. */
static bool is_near_limit(const struct target *target, int64_t pause_ns)
{
    return target->options->max_pause_ns && pause_ns > target->options->max_pause_ns / 2;
}

/* The estimate costs no pause. */
static bool choose_method(struct watch *watch, struct target *target, struct error *error)
{
    struct take take = {.flags = TAKE_ESTIMATE | TAKE_FULL, .deadline_ns = NEVER};
    if (!target_take(target, &take, error))
        return false;
    if (take.answer != ANSWER_DONE)
        return true;
    watch->waits_for_collections |=
        take.estimate.method == METHOD_FORCED_GC || take.estimate.method == METHOD_NURSERY_GC;
    watch->forks |= can_fork(target) && is_near_limit(target, take.estimate.pause_ns);
    return true;
}

static uint32_t take_flags(const struct watch *watch, const struct target *target)
{
    uint32_t flags = target->options->take_flags | (watch->forks ? TAKE_FORK : 0);
    if (watch->is_too_large)
        return flags & ~(uint32_t)TAKE_FULL;
    return flags | (watch->waits_for_collections ? TAKE_NEXT_GC : 0);
}

/* Whether there is another way to try. What passed the pause limit is never tried again. */
static bool change_method(struct watch *watch, const struct target *target, const struct take *take)
{
    enum wire_failure failure = take->failure;
    /* The walk of malloc's heap brings a fork with it. */
    bool has_tried_fork = watch->forks || take->flags & TAKE_FORK;
    if (failure == FAILURE_PAUSE_LIMIT && !has_tried_fork && can_fork(target))
        return watch->forks = true;
    /* A census is several times as fast, but cannot wait for a collection. */
    if (failure == FAILURE_PAUSE_LIMIT && !watch->is_too_large && !watch->waits_for_collections)
        return watch->is_too_large = true;
    if (failure == FAILURE_NO_COLLECTION && !watch->waits_for_collections && !watch->is_too_large)
        return watch->waits_for_collections = true;
    watch->has_given_up = failure == FAILURE_PAUSE_LIMIT || failure == FAILURE_UNSUPPORTED ||
                          failure == FAILURE_NEEDS_MAIN_SLOT;
    return false;
}

static int64_t time_of(const struct watch *watch, int64_t since_start_ns)
{
    return since_start_ns < NEVER - watch->start_ns ? watch->start_ns + since_start_ns : NEVER - 1;
}

static void note_failure(struct watch *watch, const struct target *target, const struct take *take)
{
    if (take->failure == FAILURE_NO_COLLECTION || !process_is_alive(&target->process))
        return;
    struct error why = take->why_not;
    if (take->failure == FAILURE_NEEDS_MAIN_SLOT)
        error_format(&why, EXIT_FAILED,
                     "another profiler is loaded, so heapdb cannot wait for one");
    /* The agent's cures are options of `collect`. */
    why.message[strcspn(why.message, ";")] = '\0';
    if (strcmp(why.message, watch->last_failure.message) != 0)
        console_warn("%s: %s",
                     take->failure == FAILURE_NEEDS_MAIN_SLOT ? "a snapshot needs a collection here"
                     : watch->has_given_up                    ? "no more snapshots are taken"
                                                              : "a snapshot was skipped",
                     why.message);
    watch->last_failure = why;
}

static bool take_snapshot(struct watch *watch, struct target *target, struct error *error)
{
    if (!watch->forks && !watch->is_too_large && !choose_method(watch, target, error))
        return false;
    struct take take;
    do {
        take = (struct take){.flags = take_flags(watch, target),
                             .tags = {.trigger = "interval"},
                             .deadline_ns = time_of(watch, watch->duration_ns)};
        bool has_no_time_to_wait = take.flags & TAKE_NEXT_GC && clock_now() >= take.deadline_ns;
        if (has_no_time_to_wait || signals_want_stop() || target->session->is_closed)
            return true;
        if (!target_take(target, &take, error))
            return false;
    } while (take.answer == ANSWER_FAILED && change_method(watch, target, &take));
    if (take.answer == ANSWER_FAILED)
        note_failure(watch, target, &take);
    if (take.answer != ANSWER_DONE)
        return true;
    watch->forks |= can_fork(target) && is_near_limit(target, take.snapshot.pause_ns);
    watch->rested_ns = clock_after(REST_RATIO * take.snapshot.pause_ns);
    watch->object_bytes = take.snapshot.total_bytes;
    show_progress(watch, target, true);
    return true;
}

bool watch_step(struct watch *watch, struct target *target, int64_t *due_ns, struct error *error)
{
    measure_process(watch);
    if (clock_now() >= time_of(watch, watch->beats[watch->next_beat])) {
        if (!watch->has_given_up && !take_snapshot(watch, target, error))
            return false;
        /* Beats that fall into a slow snapshot or its rest are left out, but not the last. */
        int64_t now = clock_now(), free_ns = now > watch->rested_ns ? now : watch->rested_ns;
        watch->next_beat++;
        while (watch->next_beat + 1 < watch->beat_count &&
               time_of(watch, watch->beats[watch->next_beat]) < free_ns)
            watch->next_beat++;
        if (watch->next_beat == watch->beat_count || now >= time_of(watch, watch->duration_ns)) {
            *due_ns = NEVER;
            return true;
        }
    }
    show_progress(watch, target, false);
    *due_ns =
        clock_earlier(time_of(watch, watch->beats[watch->next_beat]), clock_after(PROGRESS_PERIOD));
    return true;
}

void watch_end(struct watch *watch, const struct target *target)
{
    watch->snapshot_count = target->output->snapshot_count;
    watch->watched_ns = clock_now() - watch->start_ns;
    console_progress_end();
}
