#include "agent/mono/snapshot.h"

#include <mono/metadata/mono-gc.h>

#include "agent/followed.h"
#include "agent/mono/estimate.h"
#include "agent/mono/gate.h"
#include "agent/mono/roots.h"
#include "agent/mono/state.h"

#define HOLD_WAIT_NS (30 * SECOND_NS)

struct job {
    struct session *session;
    struct walk *walk;
    struct heap_classes classes;
    struct statics statics; /* open for a full snapshot only */
    struct calls *calls;    /* likewise */
    enum wire_method method;
    uint64_t pause_ns;
    bool has_walked;
    atomic_bool is_done; /* for METHOD_OWN_GC: the program's thread has let go of the job */
};

/* A job for which our own thread stops the world. Its session has the hold. */
static struct job *own_job;
static _Atomic pthread_t own_thread;
/* A job that waits for the program's next collection, whose thread takes the hold for it. */
static _Atomic(struct job *) waiting_job;
static atomic_bool has_waiter, is_ending;
/* The one that is served in the current pause. */
static struct job *job_in_pause;

static bool is_full(const struct job *job)
{
    return job->statics.values != NULL;
}

static void on_roots(MonoProfiler *profiler, uint64_t count, const mono_byte *const *slots,
                     MonoObject *const *objects)
{
    (void)profiler;
    /* Of a collection that follows the walk, only the finalizer queue is of use: what was in it
     * has been promoted before, and so has not moved. */
    for (uint64_t i = 0; i < count; i++)
        roots_add_reported(job_in_pause->walk, slots[i], objects[i], job_in_pause->has_walked);
}

static void listen_for_roots(const struct pause *pause, bool listens)
{
    if (is_full(job_in_pause))
        mono_profiler_set_gc_roots_callback(pause->profiler, listens ? on_roots : NULL);
}

static void walk_now(struct job *job, uint64_t start_ns)
{
    struct walk *walk = job->walk;
    walk_start_clock(walk, start_ns);
    bool follows_gc = job->method == METHOD_FORCED_GC || job->method == METHOD_OWN_GC;
    if (is_full(job) && roots_scan(&job->statics) && follows_gc)
        walk->summary.flags |= SUMMARY_ALL_ROOTS;
    if (is_full(job) && job->method == METHOD_SUSPEND)
        roots_add_finalizer_queues(walk, sgen_find());
    followed_locate(walk);
    heap_walk(job->classes, walk, job->calls);
    job->has_walked = true;
}

static struct job *claim_job(void)
{
    if (pthread_equal(own_thread, pthread_self()))
        return own_job;
    if (!waiting_job || !gate_try_hold())
        return NULL;
    struct job *job = atomic_exchange(&waiting_job, NULL);
    if (!job)
        gate_release();
    return job;
}

enum stop_kind snapshot_at_stop(const struct pause *pause)
{
    struct job *job = job_in_pause = claim_job();
    if (!job || job->has_walked || job->method == METHOD_FORCED_GC)
        return STOP_MAY_COLLECT;
    if (job->method != METHOD_OWN_GC)
        walk_now(job, pause->start_ns);
    if (job->method == METHOD_SUSPEND)
        return STOP_ONLY_WALKS;
    listen_for_roots(pause, true);
    return STOP_MAY_COLLECT;
}

void snapshot_at_start(const struct pause *pause, bool is_major)
{
    if (job_in_pause && job_in_pause->method == METHOD_FORCED_GC && is_major)
        listen_for_roots(pause, true);
}

void snapshot_at_end(const struct pause *pause)
{
    struct job *job = job_in_pause;
    if (!job)
        return;
    listen_for_roots(pause, false);
    if (job->has_walked || (job->method == METHOD_FORCED_GC && !pause->has_started_major))
        return;
    uint64_t start_ns = job->method == METHOD_OWN_GC ? agent_now() : pause->start_ns;
    walk_now(job, start_ns);
    job->pause_ns = job->method == METHOD_OWN_GC ? agent_now() - start_ns : 0;
    pause_describe(pause, &job->walk->summary);
}

void snapshot_after_restart(const struct pause *pause)
{
    struct job *job = job_in_pause;
    if (!job)
        return;
    listen_for_roots(pause, false);
    job_in_pause = NULL;
    if (job->method != METHOD_OWN_GC) {
        job->pause_ns += agent_now() - pause->start_ns;
    } else if (job->has_walked) {
        job->is_done = true;
    } else {
        waiting_job = job;
        gate_release();
    }
}

void snapshot_stop_waiting(void)
{
    is_ending = true;
}

static bool fail_for_runtime(struct session *session)
{
    if (is_ending)
        return session_fail(session, FAILURE_OTHER, "the program is ending; collect it earlier");
    return session_fail(session, FAILURE_BUSY, "the runtime has not started yet; try again");
}

static bool fail_for_pause_limit(struct session *session, const char *cause)
{
    return session_fail(session, FAILURE_PAUSE_LIMIT,
                        "%s; raise --max-pause, as --fork does not work on Mono", cause);
}

static bool take_hold(struct session *session)
{
    for (uint64_t start = agent_now(); !gate_try_hold();) {
        if (gate_is_closed())
            return fail_for_runtime(session);
        if (agent_now() - start > HOLD_WAIT_NS || !session_pause(session, 1))
            return session_fail(session, FAILURE_BUSY,
                                "the target is busy with another snapshot; try again");
    }
    return true;
}

static void stop_world(void *context)
{
    struct job *job = context;
    own_job = job;
    own_thread = pthread_self();
    if (job->method == METHOD_SUSPEND) {
        const struct sgen *sgen = sgen_find();
        sgen->lock();
        sgen->stop_world(0, false);
        sgen->restart_world(0, false);
        sgen->unlock();
    } else {
        mono_gc_collect(job->method == METHOD_FORCED_GC ? mono_gc_max_generation() : 0);
    }
    own_job = NULL;
    own_thread = (pthread_t)0;
}

/* Returns true with the hold. */
static bool cause_pause(struct session *session, struct job *job)
{
    if (!take_hold(session))
        return false;
    uint64_t limit_ns = job->walk->request.max_pause_ns;
    if (limit_ns && job->method != METHOD_FORCED_GC && estimate_shortest_walk() > limit_ns) {
        gate_release();
        return fail_for_pause_limit(session,
                                    "the heap is too large to walk within the pause limit");
    }
    bool has_run = gate_call(stop_world, job);
    if (job->has_walked)
        return true;
    gate_release();
    if (!has_run)
        return fail_for_runtime(session);
    return session_fail(session, FAILURE_UNSUPPORTED,
                        "the target did not collect; take disable-major out of its MONO_GC_DEBUG");
}

/* Returns true with the hold. */
static bool await_collection(struct session *session, struct job *job)
{
    uint64_t start = agent_now(), timeout = job->walk->request.gc_timeout_ns;
    bool is_armed = false;
    while (!job->is_done) {
        if (!is_armed && !atomic_exchange(&has_waiter, true)) {
            is_armed = true;
            waiting_job = job;
        }
        bool gives_up = !session_pause(session, 1) || is_ending || agent_now() - start > timeout;
        if (gives_up && (!is_armed || atomic_exchange(&waiting_job, NULL)))
            break;
        if (gives_up)
            agent_sleep(MILLISECOND_NS);
    }
    if (is_armed)
        has_waiter = false;
    return job->is_done ||
           session_fail(session, FAILURE_NO_COLLECTION,
                        is_ending ? "the program ended before its next collection; use --gc"
                                  : "the program did not collect in time; wait longer with "
                                    "--next-gc=TIMEOUT, or force a collection with --gc");
}

static enum wire_method choose_method(const struct take_request *request)
{
    if (request->flags & TAKE_GC)
        return METHOD_FORCED_GC;
    if (request->flags & TAKE_NEXT_GC)
        return METHOD_OWN_GC;
    return sgen_find() ? METHOD_SUSPEND : METHOD_NURSERY_GC;
}

static void add_names(void *context)
{
    struct job *job = context;
    if (is_full(job)) {
        statics_add_roots(&job->statics);
        calls_name_methods(job->calls);
    }
    /* All in one call, which is faster than one call for each. */
    session_name_classes(job->session);
}

static bool run_job(struct session *session, struct job *job)
{
    if (!(job->method == METHOD_OWN_GC ? await_collection : cause_pause)(session, job))
        return false;
    struct walk *walk = job->walk;
    walk->summary.method = job->method;
    walk->summary.pause_ns = (int64_t)job->pause_ns;
    walk->stream.deadline_ns = UINT64_MAX;
    estimate_learn(walk);
    bool lacks_names = walk->state == WALK_OK && !gate_call(add_names, job);
    gate_release();
    followed_send(walk);
    if (lacks_names)
        return fail_for_runtime(session);
    if (walk->state != WALK_TOO_LONG)
        return true;
    /* The session's own message would recommend --fork. */
    walk->state = WALK_OK;
    return fail_for_pause_limit(session, "the walk reached the pause limit and was abandoned");
}

static bool check_runtime(struct session *session)
{
    return check_session(session) && (gate_await_start() || fail_for_runtime(session));
}

bool snapshot_take(struct session *session, struct walk *walk)
{
    if (!check_runtime(session))
        return false;
    struct job job = {.session = session,
                      .walk = walk,
                      .classes = classes_of(session),
                      .method = choose_method(&walk->request)};
    if (walk->request.flags & TAKE_NO_GC && job.method == METHOD_NURSERY_GC)
        return session_fail(session, FAILURE_NO_COLLECTION,
                            "this heap can be walked only in a collection, and none was forced");
    if (walk->request.flags & TAKE_FORK)
        session_notice(session, "Mono cannot be forked, so the heap is walked in a pause");
    if ((walk->request.flags & TAKE_FULL) && !statics_open(&job.statics, walk))
        return fail_for_memory(session);
    job.calls = is_full(&job) ? calls_create(walk) : NULL;
    bool taken = job.calls || !is_full(&job) ? run_job(session, &job) : fail_for_memory(session);
    calls_destroy(job.calls);
    statics_close(&job.statics);
    return taken;
}

bool snapshot_estimate(struct session *session, const struct take_request *request,
                       struct estimate *estimate)
{
    estimate->method = choose_method(request);
    return check_runtime(session) &&
           (estimate_snapshot(request, estimate) || fail_for_runtime(session));
}
