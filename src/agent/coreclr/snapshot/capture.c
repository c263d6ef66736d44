#include "agent/coreclr/snapshot/capture.h"

#include "agent/coreclr/host/gc_threads.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/calls.h"
#include "agent/coreclr/snapshot/estimate.h"
#include "agent/coreclr/snapshot/gc_roots.h"
#include "agent/coreclr/snapshot/method.h"
#include "agent/coreclr/snapshot/native_owners.h"
#include "agent/coreclr/snapshot/stack_roots.h"
#include "agent/coreclr/snapshot/statics.h"
#include "agent/coreclr/snapshot/walkers.h"
#include "agent/followed.h"
#include "agent/malloc/survey.h"

#define BACKGROUND_GC_PATIENCE_NS (60 * SECOND_NS)
/* How long the background threads must have slept to suggest that they have no collection. */
#define QUIET_NS (100 * MILLISECOND_NS)

enum { MAX_TORN_WALKS = 2 };

void capture_heap(struct capture *capture, bool (*walk_heap)(struct heap_walk *heap))
{
    if (capture->statics)
        statics_add_roots(capture->statics, capture->profiler, capture->walk);
    followed_locate(capture->walk);
    bool needs_fork =
        capture->is_unguarded || method_must_fork(capture->profiler, &capture->walk->request);
    capture->heap.may_be_child = capture->wants_fork || needs_fork;
    if (capture->heap.may_be_child && fork_walk_start(&capture->child, &capture->heap, walk_heap))
        return;
    if (!needs_fork)
        capture->is_walked = walk_heap(&capture->heap);
}

struct quiet_watch {
    uint64_t since_ns;
    struct gc_threads threads;
};

static bool background_threads_are_quiet(const struct profiler *profiler, struct quiet_watch *watch)
{
    struct gc_threads threads;
    uint64_t now = agent_now();
    /* An untried runtime's names for its threads prove nothing, but will do for this guess. */
    bool is_read = gc_threads_read(&profiler->layout, &threads) || !profiler->layout.is_tried;
    if (!is_read || !watch->since_ns || !gc_threads_have_slept(&watch->threads, &threads))
        *watch = (struct quiet_watch){.since_ns = now, .threads = threads};
    return now - watch->since_ns >= QUIET_NS;
}

/* Returns once no background collection is running, or seems to be. */
static bool wait_for_background_gc(struct capture *capture, uint64_t deadline_ns)
{
    struct profiler *profiler = capture->profiler;
    struct quiet_watch watch = {0};
    for (;;) {
        enum background_state state = background_gc_state(profiler);
        if (state == BACKGROUND_IDLE ||
            (state == BACKGROUND_UNKNOWN && background_threads_are_quiet(profiler, &watch)))
            return true;
        if (agent_now() > deadline_ns || atomic_load(&profiler->has_shut_down) ||
            !session_pause(capture->session, state == BACKGROUND_UNKNOWN ? 10 : 0))
            return session_fail(capture->session, FAILURE_BUSY,
                                "the target never left background collection for long enough to "
                                "be walked safely; use --gc");
        agent_sleep(MILLISECOND_NS / 10);
    }
}

static bool suspend(struct capture *capture)
{
    switch (suspension_enter(capture->profiler)) {
    case SUSPENSION_HELD:
        return true;
    case SUSPENSION_IN_GC_CALLBACK:
        return session_fail(capture->session, FAILURE_BUSY,
                            "the heap cannot be walked from inside a collection's callback; ask "
                            "again after it");
    default:
        return session_fail(capture->session, FAILURE_BUSY,
                            "the runtime would not pause: it is ending, or a debugger holds it; "
                            "try again");
    }
}

/* Handles can be many, so a forked child reads them itself. */
static bool walk_with_gc_roots(struct heap_walk *heap)
{
    struct own_memory memory;
    struct gc_bounds bounds;
    own_memory_open(&memory, heap->layout);
    if (gc_bounds_read(&memory.clr, &bounds) && gc_roots_add_handles(&memory.clr, heap->walk) &&
        gc_roots_add_queued(&memory.clr, bounds, heap->walk))
        heap->walk->summary.flags |= SUMMARY_ALL_ROOTS;
    own_memory_close(&memory);
    return heap->walk->state == WALK_OK && heap_walk_suspended(heap);
}

bool capture_while_suspended(struct capture *capture)
{
    struct profiler *profiler = capture->profiler;
    struct wire_summary *summary = &capture->walk->summary;
    uint64_t deadline_ns = agent_now() + BACKGROUND_GC_PATIENCE_NS;
    atomic_store(&profiler->background_gc.met_unknown_one, false);
    for (;;) {
        if (!wait_for_background_gc(capture, deadline_ns) || !suspend(capture))
            return false;
        enum background_state state = background_gc_state(profiler);
        if (state != BACKGROUND_RUNNING) {
            /* Quiet threads are no proof. If they misled us, only the child dies of it. */
            capture->is_unguarded = state == BACKGROUND_UNKNOWN;
            break;
        }
        suspension_leave(profiler);
    }
    walk_start_clock(capture->walk, profiler->suspension.start_ns);
    capture->has_stacks = capture->stacks && stack_roots_read(capture->stacks);
    if (capture->walk->state == WALK_OK)
        capture_heap(capture, capture->has_stacks ? walk_with_gc_roots : heap_walk_suspended);
    suspension_leave(profiler);
    summary->pause_ns = (int64_t)(agent_now() - summary->time_ns);
    summary->method = capture->child.pid ? METHOD_FORK : METHOD_SUSPEND;
    return true;
}

static bool fail_for_unknown_state(struct capture *capture)
{
    return session_fail(capture->session, FAILURE_BUSY,
                        "another profiler is loaded, and a background collection could not be "
                        "ruled out; try again, or use --gc");
}

static bool fail_for_no_child(struct capture *capture)
{
    bool gc_would_do = clr_knows(&capture->profiler->layout, PART_OBJECTS);
    return session_fail(capture->session, FAILURE_UNSUPPORTED,
                        "on a runtime that heapdb does not know, only a forked child may walk the "
                        "heap, and %s; use %sa newer heapdb",
                        capture->walk->lacked_room_to_fork
                            ? "the memory limit leaves no room to fork"
                            : "the target may not fork",
                        gc_would_do ? "--gc, or " : "");
}

/* The owners of malloc's chunks can be had only from a fork in a pause. Another pause is cheap,
 * unless it takes a collection. */
static bool is_worth_repeating(const struct capture *capture)
{
    const struct walk *walk = capture->walk;
    return malloc_survey_is_torn(walk->malloc_survey) &&
           walk->request.torn_count < MAX_TORN_WALKS &&
           !method_uses_gc(capture->profiler, &walk->request) &&
           !atomic_load(&capture->profiler->is_shutting_down);
}

/* After the pause. */
static bool finish_walk(struct capture *capture)
{
    struct session *session = capture->session;
    if (capture->has_stacks && capture->walk->state == WALK_OK)
        stack_roots_add(capture->stacks);
    followed_send(capture->walk);
    if (capture->child.pid)
        capture->is_walked = fork_walk_finish(&capture->child, session, &capture->heap);
    bool must_fork = method_must_fork(capture->profiler, &capture->walk->request);
    if (must_fork && !capture->child.pid && capture->walk->state == WALK_OK)
        return fail_for_no_child(capture);
    if (capture->is_unguarded &&
        (!capture->is_walked || atomic_load(&capture->profiler->background_gc.met_unknown_one)))
        return fail_for_unknown_state(capture);
    if (capture->heap.is_lost)
        return session_fail(session, FAILURE_UNSUPPORTED,
                            "this runtime's heap is not laid out as heapdb knows it; use a newer "
                            "heapdb");
    capture->walk->is_torn = capture->is_walked && is_worth_repeating(capture);
    return capture->is_walked && !capture->walk->is_torn;
}

/* Sent between whole frames of the walk. */
static void explain_method(struct capture *capture)
{
    struct walk *walk = capture->walk;
    if (!capture->wants_fork || capture->child.pid)
        return;
    if (session_drain_walk(capture->session, walk, walk->stream.state == STREAM_OK))
        session_notice(capture->session,
                       "the target may not fork, so it was paused for the whole walk");
}

/* Refuses, before any pause, what this runtime cannot give. */
static bool check_request(struct capture *capture)
{
    const struct take_request *request = &capture->walk->request;
    const struct clr_layout *layout = &capture->profiler->layout;
    bool knows_fields =
        layout->is_tried && clr_knows(layout, PART_OBJECTS) && clr_knows(layout, PART_TYPES);
    if (request->flags & TAKE_VALUES && !knows_fields)
        return session_fail(capture->session, FAILURE_UNSUPPORTED,
                            "heapdb does not know how this runtime stores fields; use --full in "
                            "place of --values, or a newer heapdb");
    if (request->flags & TAKE_STRINGS && !clr_knows(layout, PART_OBJECTS))
        return session_fail(capture->session, FAILURE_UNSUPPORTED,
                            "heapdb does not know how this runtime stores strings; use --full in "
                            "place of --strings, or a newer heapdb");
    /* With no root at all, nothing could be seen to grow. */
    bool lacks_roots =
        request->flags & TAKE_FULL && !clr_knows(&capture->profiler->layout, PART_TYPES);
    if ((request->flags & (TAKE_NO_GC | TAKE_NEXT_GC)) == TAKE_NO_GC &&
        (method_uses_gc(capture->profiler, request) || lacks_roots))
        return session_fail(capture->session, FAILURE_NO_COLLECTION,
                            "this heap can be walked only in a collection, and none was forced");
    capture->walk->lacked_room_to_fork =
        method_must_fork(capture->profiler, request) && !request->most_memory_to_fork;
    if (capture->walk->lacked_room_to_fork)
        return fail_for_no_child(capture);
    return estimate_check_pause(capture->session, request);
}

static void add_notes(struct capture *capture)
{
    if (!capture->profiler->layout.is_tried)
        walk_add_note(capture->walk, "heapdb has not been tried on this version of .NET");
    walk_add_note(capture->walk, capture->heap.note);
    if (capture->walk->request.torn_count)
        walk_add_note(capture->walk, "the pause was repeated, as a thread was inside malloc");
    if (capture->statics)
        walk_add_note(capture->walk, statics_note(capture->statics));
    if (capture->stacks && !(capture->walk->summary.flags & SUMMARY_ALL_ROOTS))
        walk_add_note(capture->walk,
                      capture->has_stacks
                          ? "not all handles and finalizer queues could be read; use --gc"
                          : stack_roots_note(capture->stacks));
}

bool capture_take(struct session *session, struct walk *walk)
{
    struct profiler *profiler = session->context;
    struct capture capture = {.profiler = profiler,
                              .session = session,
                              .walk = walk,
                              .child = {.running = &profiler->forked_child},
                              .wants_fork = walk->request.flags & TAKE_FORK};
    if (session->is_fenced)
        background_gc_rule_out_unknown(&profiler->background_gc);
    if (!check_request(&capture))
        return false;

    pthread_mutex_lock(&profiler->take_lock);
    bool taken = heap_walk_open(&capture.heap, profiler, walk) || session_fail_for_memory(session);
    if (taken && !method_must_fork(profiler, &walk->request))
        walkers_open(&capture.heap);
    if (taken && walk->malloc_survey)
        native_owners_prepare(&capture.heap);
    bool uses_gc = method_uses_gc(profiler, &walk->request);
    if (uses_gc)
        gc_walk_open(&capture);
    if (taken && capture.heap.is_full) {
        threads_track(profiler);
        capture.statics = statics_find(session, &capture.heap.calls->classes);
        taken = capture.statics || session_fail_for_memory(session);
    }
    if (taken && capture.heap.is_full && !uses_gc && !(walk->request.flags & TAKE_ONLY_STATICS)) {
        capture.stacks =
            stack_roots_prepare(profiler, walk, statics_met_collectible(capture.statics));
        taken = capture.stacks || session_fail_for_memory(session);
    }
    if (taken)
        taken = uses_gc ? gc_walk_take(&capture) : capture_while_suspended(&capture);
    bool is_whole = taken && capture.is_walked && walk->state == WALK_OK;
    session->is_broken |= !walkers_close(&capture.heap, is_whole, SESSION_PATIENCE_MS);
    taken = taken && finish_walk(&capture);
    if (taken) {
        if (capture.heap.calls)
            calls_name_methods(capture.heap.calls);
        explain_method(&capture);
        add_notes(&capture);
    }
    if (uses_gc)
        gc_walk_close(&capture);
    if (capture.heap.is_full)
        threads_untrack(profiler);
    stack_roots_free(capture.stacks);
    statics_free(capture.statics);
    heap_walk_close(&capture.heap);
    pthread_mutex_unlock(&profiler->take_lock);
    return taken;
}
