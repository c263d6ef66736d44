/* A snapshot at the end of a blocking collection, forced or the program's own. Only there does the
 * runtime report all of its roots, and before .NET 9 only there can the heap be walked. */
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

struct gc_walk {
    _Atomic(enum gc_walk_phase) phase;
    struct capture *capture;
    bool is_forced;
    int generation;
    uint64_t started_ns, first_root_ns;
    uint64_t unload_count;          /* the profiler's, at that collection */
    struct stack_root *stack_roots; /* kept until their methods can be named */
    size_t stack_root_count;
};

/* On the session's thread: waits for the collection, and has it call `capture_heap`. */
bool gc_walk_take(struct capture *capture);

void gc_walk_on_gc_started(struct profiler *profiler, int generation);
/* `kind` and `flags` are those of RootReferences2; `id` is a stack root's function. */
void gc_walk_on_root(struct profiler *profiler, uintptr_t object, uint32_t kind, uint32_t flags,
                     uintptr_t id);
void gc_walk_on_dependent(struct profiler *profiler, uintptr_t key, uintptr_t value);
void gc_walk_on_event(struct profiler *profiler, const struct event *event);
void gc_walk_on_gc_finished(struct profiler *profiler);

#endif
