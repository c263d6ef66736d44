/* What a thread holds. Its stack is read conservatively: any word that points into the GC's memory
 * may be a reference. A thread that the runtime has stopped has all its registers on that stack. */
#ifndef HEAPDB_CLR_THREAD_ROOTS_H
#define HEAPDB_CLR_THREAD_ROOTS_H

#include "clr/gc_bounds.h"

/* Zero-initialise the offsets. Nothing is read in place, so it may be tried on a running thread. */
struct thread_reader {
    const struct clr *clr;
    struct gc_bounds bounds;
    size_t bounds_offset, protected_offset,
        storage_offset; /* in a thread; 0 until one has shown them */
};

struct thread_stack {
    uintptr_t thread;
    uintptr_t lowest, end; /* all of its room; may both be 0 where there is no `frame` */
    uintptr_t frame;       /* the runtime's record of where it left managed code, or 0 */
    uintptr_t start;       /* from here to the end, managed code may have references */
};

/* Returns false to end the visit. */
typedef bool stack_word_visitor(void *context, uintptr_t slot, uintptr_t word);

/* False unless the runtime's records lie on the stack as they must. */
bool thread_stack_find(struct thread_reader *reader, uintptr_t thread, struct thread_stack *stack);

/* First in rising order from the start, then what native code of the runtime holds below that.
 * False unless all could be read and was visited. */
bool thread_stack_visit(struct thread_reader *reader, const struct thread_stack *stack,
                        stack_word_visitor *visit, void *context);

/* The same for any other words. */
bool thread_words_visit(const struct thread_reader *reader, uintptr_t start, uintptr_t end,
                        stack_word_visitor *visit, void *context);

/* The array on which all of its thread statics hang, or 0. Up to .NET 8 handles hold them instead,
 * and in any version a collectible class's hang on its loader. */
bool thread_statics_array_find(struct thread_reader *reader, uintptr_t thread, uintptr_t *array);

#endif
