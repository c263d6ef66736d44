/* Which method holds a word of a stack. The runtime's stack walk tells, but takes microseconds for
 * each frame. So threads that stand at the same place share one walk, and all walks together get a
 * fixed time; words that it does not reach have no method.
 *
 * A running method also keeps its assembly from being unloaded, and no word says so. Where there
 * are collectible assemblies, that is a root, and every stack is walked for it. */
#ifndef HEAPDB_CORECLR_STACK_METHODS_H
#define HEAPDB_CORECLR_STACK_METHODS_H

#include "agent/walk.h"
#include "clr/thread_roots.h"

struct profiler;

enum { MAX_WALKED_STACKS = 64, MAX_WALKED_FRAMES = 1024, BLANK_OBJECT_WORDS = 8192 };

struct stack_word {
    uintptr_t slot, word;
    uintptr_t function; /* 0 if not known */
};

struct walked_frame {
    uintptr_t depth; /* of its stack pointer, from the stack's end */
    uintptr_t return_address;
};

struct walked_stack {
    uintptr_t end, depth; /* of the runtime's record */
    const struct walked_frame *frames;
    const struct stack_word *words;
    size_t frame_count, word_count;
};

/* Zero-initialise. */
struct stack_methods {
    struct profiler *profiler; /* NULL if the runtime walks no stacks for us */
    struct walk *walk;
    bool seeks_loaders;
    uint64_t spent_ns;
    size_t stack_count, frame_count;
    struct walked_stack stacks[MAX_WALKED_STACKS];
    struct walked_frame frames[MAX_WALKED_FRAMES];
    uintptr_t blank_object[BLANK_OBJECT_WORDS];
};

void stack_methods_open(struct stack_methods *methods, struct profiler *profiler, struct walk *walk,
                        bool has_collectible_code);
void stack_methods_close(struct stack_methods *methods);

/* In our own suspension. Fills in the functions of one thread's words, which are in the order of
 * `thread_stack_visit` and stay where they are. */
void stack_methods_find(struct stack_methods *methods, const struct clr *clr,
                        const struct thread_stack *stack, struct stack_word *words, size_t count);

#endif
