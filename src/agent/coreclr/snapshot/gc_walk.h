/* A snapshot at the end of a blocking collection, forced or the program's own. Only there does the
 * runtime report all of its roots, and before .NET 8 only there can the heap be walked. */
#ifndef HEAPDB_CORECLR_GC_WALK_H
#define HEAPDB_CORECLR_GC_WALK_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct capture;
struct event;
struct profiler;

enum gc_walk_phase {
    GC_WALK_OFF,
    GC_WALK_ARMED,   /* waiting for a collection that will do */
    GC_WALK_HELD,    /* the session's thread changes the capture, for a moment */
    GC_WALK_RUNNING, /* one has started; its threads own the capture */
    GC_WALK_DONE,
};

/* When the main profiler sets MONITOR_GC, which makes a collection report its roots as it ends. */
enum roots_request {
    ROOTS_NOT_REQUESTED, /* a census needs none, and a guest gets them from events */
    /* As the collection starts. The runtime then also walks generation 0, for a statistic that we
     * do not want, and lists the survivors. The flag of .NET 11 that spares that walk is refused to
     * a profiler that has attached. */
    ROOTS_REQUESTED_EARLY,
    ROOTS_REQUESTED_LATE, /* at an event that comes when the GC's work is done */
};

struct gc_walk {
    _Atomic(enum gc_walk_phase) phase;
    struct capture *capture;
    enum roots_request roots_request;
    uint64_t event_session; /* for ROOTS_REQUESTED_LATE */
    bool is_forced, has_roots;
    int generation;
    uint64_t own_start_ns;                  /* since when the pause is our doing; 0 before that */
    _Atomic uint64_t suspend_ns, resume_ns; /* the whole pause of a forced collection */
    uint64_t unload_count;                  /* the profiler's, at that collection */
    struct stack_root *stack_roots;         /* kept until their methods can be named */
    size_t stack_root_count;
};

/* On the session's thread. Opening may load classes, so it comes before the statics are listed. */
void gc_walk_open(struct capture *capture);
/* Waits for the collection, and has it call `capture_heap`. */
bool gc_walk_take(struct capture *capture);
void gc_walk_close(struct capture *capture);

void gc_walk_on_suspend(struct gc_walk *gc);
void gc_walk_on_resume(struct gc_walk *gc);
void gc_walk_on_gc_started(struct profiler *profiler, int generation);
/* `kind` and `flags` are those of RootReferences2; `id` is a stack root's function. */
void gc_walk_on_root(struct profiler *profiler, uintptr_t object, uint32_t kind, uint32_t flags,
                     uintptr_t id);
void gc_walk_on_dependent(struct profiler *profiler, uintptr_t key, uintptr_t value);
void gc_walk_on_event(struct profiler *profiler, const struct event *event);
void gc_walk_on_gc_finished(struct profiler *profiler);

#endif
