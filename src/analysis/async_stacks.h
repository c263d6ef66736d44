/* Pending async calls as logical stacks, with equal stacks merged. A stack starts at a call that
 * waits for no other pending call, and goes on to whatever waits for that. */
#ifndef HEAPDB_ANALYSIS_ASYNC_STACKS_H
#define HEAPDB_ANALYSIS_ASYNC_STACKS_H

#include "analysis/heap.h"

enum async_kind {
    ASYNC_MACHINE, /* named by the class of its state machine */
    ASYNC_METHOD,  /* a runtime-async one; the name is "?" if it is not known */
    ASYNC_OTHER,   /* named by its class: a task such as WhenAll's, or a source of completion */
};

struct async_step {
    enum async_kind kind;
    char *name;
    int32_t await_number; /* from 1; 0 when it is not known, and -1 for a method that is running */
    uint32_t repeats;     /* in a recursion; else 1 */
    uint64_t count;       /* of different objects; less than the stack's where they share one */
};

enum { ASYNC_MAX_AWAITED = 5 };

/* Owns its text, so it outlives the heap. */
struct async_stack {
    uint64_t count;
    int64_t bytes;      /* or UNMEASURED, without dominators */
    uint32_t object_id; /* the innermost call of one of them */
    /* What that call waits for; and if this is a task such as WhenAny's, what that waits for. */
    struct async_step awaited[ASYNC_MAX_AWAITED];
    size_t awaited_count;
    struct async_step *steps; /* the innermost first */
    size_t step_count, step_capacity;
};

struct async_stacks {
    struct async_stack *items; /* the commonest first */
    size_t count, capacity;
    uint64_t call_count; /* each pending call once */
};

/* Whether to count the stack that starts at this object. */
typedef bool async_filter(void *context, uint32_t object_id);

/* `heap` needs HEAP_OBJECTS. `filter` may be NULL. Only the first `top` stacks get their steps, as
 * all can have the square of the number of calls. Free the stacks also after a failure. */
bool async_stacks_find(const struct heap *heap, const struct graph *graph, async_filter *filter,
                       void *context, size_t top, struct async_stacks *stacks, struct error *error);
void async_stacks_free(struct async_stacks *stacks);
/* Takes a zeroed one. */
void async_stack_free(struct async_stack *stack);

#endif
