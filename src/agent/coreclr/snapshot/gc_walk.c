#include "agent/coreclr/snapshot/gc_walk.h"

#include "agent/coreclr/host/api_types.h"
#include "agent/coreclr/host/events.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/snapshot/calls.h"
#include "agent/coreclr/snapshot/capture.h"
#include "agent/coreclr/snapshot/estimate.h"
#include "agent/coreclr/snapshot/statics.h"

enum { GC_ROOT_OTHER, GC_ROOT_STACK, GC_ROOT_FINALIZER, GC_ROOT_HANDLE };
enum { GC_ROOT_PINS = 0x1, GC_ROOT_IS_WEAK = 0x2 };
/* GCGlobalHeapHistory, the last event before a blocking collection reports its roots. */
enum { EVENT_GC_HISTORY = 205 };
/* Stack roots beyond these go unnamed. */
enum { MAX_STACK_ROOTS = 1 << 16, FORCE_ATTEMPTS = 5 };

/* Classes that load during a long wait bring new statics. */
#define STATICS_REFRESH_NS (2 * SECOND_NS)

struct stack_root {
    uintptr_t object, function;
};

static bool change_phase(struct gc_walk *gc, enum gc_walk_phase from, enum gc_walk_phase to)
{
    return atomic_compare_exchange_strong(&gc->phase, &from, to);
}

static bool set_mask(struct profiler *profiler, uint64_t more)
{
    const struct gc_walk *gc = &profiler->gc_walk;
    return masks_set(profiler, gc,
                     MONITOR_BASIC_GC | (gc->is_forced ? MONITOR_SUSPENDS : 0) | more);
}

/* --- In the collection --- */

void gc_walk_on_suspend(struct gc_walk *gc)
{
    if (atomic_load(&gc->phase) == GC_WALK_ARMED)
        atomic_store(&gc->suspend_ns, agent_now());
}

void gc_walk_on_resume(struct gc_walk *gc)
{
    uint64_t never = 0;
    if (atomic_load(&gc->phase) == GC_WALK_DONE)
        atomic_compare_exchange_strong(&gc->resume_ns, &never, agent_now());
}

/* From the first call on, time counts towards the pause limit. */
static void start_clock(struct gc_walk *gc)
{
    if (gc->own_start_ns)
        return;
    gc->own_start_ns = agent_now();
    walk_start_clock(gc->capture->walk, gc->own_start_ns);
}

/* Only the session's thread shares the mask's lock, and no collection pauses that thread. */
static void request_roots(struct profiler *profiler)
{
    start_clock(&profiler->gc_walk);
    set_mask(profiler, MONITOR_GC);
}

static void begin_collection(struct profiler *profiler, int generation)
{
    struct gc_walk *gc = &profiler->gc_walk;
    while (!change_phase(gc, GC_WALK_ARMED, GC_WALK_RUNNING))
        if (atomic_load(&gc->phase) != GC_WALK_HELD && atomic_load(&gc->phase) != GC_WALK_ARMED)
            return;
    if (gc->is_forced && generation < 2) {
        atomic_store(&gc->phase, GC_WALK_ARMED);
        return;
    }
    gc->generation = generation;
    gc->own_start_ns = 0;
    /* It may have been suspending when we were armed. */
    if (!atomic_load(&gc->suspend_ns))
        atomic_store(&gc->suspend_ns, agent_now());
    if (gc->roots_request == ROOTS_REQUESTED_EARLY)
        request_roots(profiler);
}

void gc_walk_on_gc_started(struct profiler *profiler, int generation)
{
    /* A guest goes by the events instead, which tell a blocking collection from a background one.
     */
    if (profiler->role == ROLE_MAIN)
        begin_collection(profiler, generation);
}

/* Returns NULL unless this collection's roots are wanted. */
static struct walk *walk_for_roots(struct gc_walk *gc)
{
    if (atomic_load(&gc->phase) != GC_WALK_RUNNING || !gc->capture->heap.is_full)
        return NULL;
    gc->has_roots = true;
    start_clock(gc);
    return gc->capture->walk;
}

static bool can_name_later(struct profiler *profiler, uintptr_t function)
{
    /* A dynamic method can be freed at any time after the pause. */
    int32_t is_dynamic = true;
    return function && profiler->gc_walk.stack_root_count < MAX_STACK_ROOTS &&
           COM_CALL(profiler->info, INFO_IS_FUNCTION_DYNAMIC, function, &is_dynamic) >= 0 &&
           !is_dynamic;
}

void gc_walk_on_root(struct profiler *profiler, uintptr_t object, uint32_t kind, uint32_t flags,
                     uintptr_t id)
{
    struct gc_walk *gc = &profiler->gc_walk;
    struct walk *walk = walk_for_roots(gc);
    if (!walk || !object || (flags & GC_ROOT_IS_WEAK))
        return;
    if (kind == GC_ROOT_STACK && can_name_later(profiler, id))
        gc->stack_roots[gc->stack_root_count++] = (struct stack_root){object, id};
    else if (kind == GC_ROOT_STACK)
        walk_add_root(walk, ROOT_STACK, object, NULL);
    else if (kind == GC_ROOT_HANDLE)
        walk_add_root(walk, flags & GC_ROOT_PINS ? ROOT_PINNED : ROOT_STRONG, object, NULL);
    else
        walk_add_root(walk, kind == GC_ROOT_FINALIZER ? ROOT_FINALIZER_QUEUE : ROOT_OTHER, object,
                      NULL);
}

void gc_walk_on_dependent(struct profiler *profiler, uintptr_t key, uintptr_t value)
{
    struct walk *walk = walk_for_roots(&profiler->gc_walk);
    if (walk && key && value)
        walk_add_link(walk, SLOT_DEPENDENT, key, value);
}

void gc_walk_on_event(struct profiler *profiler, const struct event *event)
{
    /* Bulk events: u32 index, u32 count, u16 runtime, then packed items.
     * A root: u64 object, u8 kind, u32 flags, u64 id. A dependent: u64 key, value, handle. */
    enum { BULK_HEADER_SIZE = 10, ROOT_SIZE = 21, DEPENDENT_SIZE = 24 };
    static const uint32_t kinds[] = {GC_ROOT_STACK, GC_ROOT_FINALIZER, GC_ROOT_HANDLE};
    size_t at = BULK_HEADER_SIZE;
    if (event->id == EVENT_GC_HISTORY && atomic_load(&profiler->gc_walk.phase) == GC_WALK_RUNNING &&
        profiler->gc_walk.roots_request == ROOTS_REQUESTED_LATE)
        request_roots(profiler);
    /* The main profiler would get every root twice, if another tool asks for these events. */
    if (profiler->role == ROLE_MAIN)
        return;
    if (event->id == EVENT_GC_START && event_u32(event, 12) == GC_TYPE_BLOCKING &&
        event_u32(event, 4) == 2)
        begin_collection(profiler, 2);
    for (; event->id == EVENT_BULK_ROOTS && at + ROOT_SIZE <= event->size; at += ROOT_SIZE) {
        uint8_t kind = event->data[at + 8];
        gc_walk_on_root(profiler, event_u64(event, at), kind < 3 ? kinds[kind] : GC_ROOT_OTHER,
                        event_u32(event, at + 9), event_u64(event, at + 13));
    }
    for (; event->id == EVENT_BULK_DEPENDENTS && at + DEPENDENT_SIZE <= event->size;
         at += DEPENDENT_SIZE)
        gc_walk_on_dependent(profiler, event_u64(event, at), event_u64(event, at + 8));
}

void gc_walk_on_gc_finished(struct profiler *profiler)
{
    struct gc_walk *gc = &profiler->gc_walk;
    if (atomic_load(&gc->phase) != GC_WALK_RUNNING)
        return;
    struct capture *capture = gc->capture;
    /* At once, or the next collection could still pay for it. */
    if (gc->roots_request != ROOTS_NOT_REQUESTED)
        set_mask(profiler, 0);
    /* A guest gets roots only from the collection that it forced, and this was another. Or the
     * runtime has its events in another order. */
    if (capture->heap.is_full && !gc->has_roots) {
        if (gc->roots_request == ROOTS_REQUESTED_LATE)
            gc->roots_request = ROOTS_REQUESTED_EARLY;
        atomic_store(&gc->phase, GC_WALK_ARMED);
        return;
    }
    start_clock(gc);
    gc->unload_count = atomic_load(&profiler->unload_count);
    heap_walk_find_ranges(&capture->heap);
    if (walk_may_go_on(capture->walk))
        capture_heap(capture, heap_walk_after_gc);

    struct wire_summary *summary = &capture->walk->summary;
    uint64_t start_ns = gc->is_forced ? atomic_load(&gc->suspend_ns) : gc->own_start_ns;
    summary->pause_ns = (int64_t)(agent_now() - start_ns);
    summary->method = gc->is_forced ? METHOD_FORCED_GC : METHOD_OWN_GC;
    summary->gc_generation = gc->generation;
    summary->flags |= gc->generation == 2 ? SUMMARY_AFTER_FULL_GC : 0;
    summary->flags |= capture->heap.is_full ? SUMMARY_ALL_ROOTS : 0;
    atomic_store(&gc->phase, GC_WALK_DONE);
}

/* --- On the session's thread --- */

static void *force_gc(void *argument)
{
    struct profiler *profiler = argument;
    COM_CALL(profiler->info, INFO_FORCE_GC);
    return NULL;
}

/* A collection of the program's own may be running, and may yet turn out to be of no use. */
static bool still_needs_collection(struct gc_walk *gc)
{
    enum gc_walk_phase phase = atomic_load(&gc->phase);
    for (; phase == GC_WALK_RUNNING; phase = atomic_load(&gc->phase))
        agent_sleep(MILLISECOND_NS / 2);
    return phase == GC_WALK_ARMED;
}

static void force_collection(struct profiler *profiler)
{
    struct gc_walk *gc = &profiler->gc_walk;
    uint64_t events = 0;
    if (profiler->role == ROLE_GUEST && gc->capture->heap.is_full)
        events = events_start(profiler, EVENT_KEYWORD_HEAP_DUMP, EVENT_LEVEL_INFORMATIONAL);
    for (int attempt = 0; attempt < FORCE_ATTEMPTS && still_needs_collection(gc) &&
                          !atomic_load(&profiler->is_shutting_down);
         attempt++)
        run_on_spare_thread(force_gc, profiler);
    events_stop(profiler, events);
}

static void refresh_statics(struct gc_walk *gc)
{
    struct capture *capture = gc->capture;
    struct statics *spare = statics_find(capture->session, &capture->heap.calls->classes);
    if (spare && change_phase(gc, GC_WALK_ARMED, GC_WALK_HELD)) {
        struct statics *old = capture->statics;
        capture->statics = spare;
        spare = old;
        atomic_store(&gc->phase, GC_WALK_ARMED);
    }
    statics_free(spare);
}

static void await_collection(struct profiler *profiler)
{
    struct gc_walk *gc = &profiler->gc_walk;
    uint64_t start = agent_now(), refreshed = start;
    while (still_needs_collection(gc) &&
           agent_now() - start < gc->capture->walk->request.gc_timeout_ns &&
           !atomic_load(&profiler->is_shutting_down) && session_pause(gc->capture->session, 2)) {
        if (agent_now() - refreshed < STATICS_REFRESH_NS)
            continue;
        refresh_statics(gc);
        refreshed = agent_now();
    }
}

/* Returns whether a collection took the snapshot. */
static bool disarm(struct gc_walk *gc)
{
    for (;; agent_sleep(MILLISECOND_NS / 2)) {
        if (change_phase(gc, GC_WALK_ARMED, GC_WALK_OFF))
            return false;
        if (change_phase(gc, GC_WALK_DONE, GC_WALK_OFF))
            return true;
    }
}

static void add_stack_roots(struct profiler *profiler, struct walk *walk)
{
    struct gc_walk *gc = &profiler->gc_walk;
    /* The pause is over, and with it its limit. */
    walk->stream.deadline_ns = UINT64_MAX;
    char memory[MAX_NAME_UNITS];
    struct text name = text_begin(memory, sizeof memory);
    for (size_t i = 0; i < gc->stack_root_count; i++) {
        const struct stack_root *root = &gc->stack_roots[i];
        if (i == 0 || root->function != root[-1].function) {
            text_cut(&name, 0);
            pthread_mutex_lock(&profiler->unload_lock);
            if (atomic_load(&profiler->unload_count) == gc->unload_count)
                method_add_name(profiler, root->function, &name);
            pthread_mutex_unlock(&profiler->unload_lock);
        }
        walk_add_root(walk, ROOT_STACK, root->object, name.chars);
    }
}

static bool fail_for_no_collection(struct session *session, bool was_forced)
{
    if (was_forced)
        return session_fail(session, FAILURE_BUSY,
                            "the runtime would not collect: it is ending, or in a no-GC region; "
                            "try again");
    return session_fail(session, FAILURE_NO_COLLECTION,
                        "the program made no collection in time, and none was forced; wait "
                        "longer with --next-gc=TIMEOUT, or use --gc");
}

void gc_walk_open(struct capture *capture)
{
    struct profiler *profiler = capture->profiler;
    struct gc_walk *gc = &profiler->gc_walk;
    gc->capture = capture;
    gc->is_forced = !(capture->walk->request.flags & TAKE_NEXT_GC);
    gc->has_roots = false;
    gc->suspend_ns = gc->resume_ns = gc->event_session = gc->stack_root_count = 0;
    gc->roots_request = ROOTS_NOT_REQUESTED;
    if (profiler->role != ROLE_MAIN || !capture->heap.is_full)
        return;
    /* Starting events makes the runtime allocate, which a small heap is spared. While we wait for
     * the program's own collection, any heap can fill its generation 0. */
    if (!gc->is_forced || !estimate_heap_is_small(capture->session))
        gc->event_session = events_start(profiler, EVENT_KEYWORD_GC, EVENT_LEVEL_INFORMATIONAL);
    gc->roots_request = gc->event_session ? ROOTS_REQUESTED_LATE : ROOTS_REQUESTED_EARLY;
}

void gc_walk_close(struct capture *capture)
{
    events_stop(capture->profiler, capture->profiler->gc_walk.event_session);
}

static void finish_summary(const struct gc_walk *gc, struct walk *walk)
{
    if (gc->is_forced && gc->resume_ns)
        walk->summary.pause_ns = (int64_t)(gc->resume_ns - gc->suspend_ns);
    if (!gc->is_forced && gc->roots_request == ROOTS_REQUESTED_EARLY)
        walk_add_note(walk, "the runtime sent no events, so the pause was longer, and its figure "
                            "includes the collection");
}

bool gc_walk_take(struct capture *capture)
{
    struct profiler *profiler = capture->profiler;
    struct gc_walk *gc = &profiler->gc_walk;
    bool is_forced = gc->is_forced;
    if (!is_forced && profiler->role != ROLE_MAIN)
        return session_fail(capture->session, FAILURE_NEEDS_MAIN_SLOT,
                            "--next-gc needs the main profiler slot, which another profiler "
                            "holds; use --gc");
    gc->stack_roots = agent_map(MAX_STACK_ROOTS * sizeof *gc->stack_roots);
    if (!gc->stack_roots)
        return session_fail_for_memory(capture->session);

    bool is_taken = false;
    if (set_mask(profiler, 0)) {
        atomic_store(&gc->phase, GC_WALK_ARMED);
        (is_forced ? force_collection : await_collection)(profiler);
        is_taken = disarm(gc);
        masks_set(profiler, gc, 0);
    }
    if (is_taken) {
        finish_summary(gc, capture->walk);
        add_stack_roots(profiler, capture->walk);
    }
    agent_unmap(gc->stack_roots, MAX_STACK_ROOTS * sizeof *gc->stack_roots);
    return is_taken || fail_for_no_collection(capture->session, is_forced);
}
