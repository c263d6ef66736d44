#include "clr/thread_roots.h"

#include "clr/ring_watch.h"

#define NO_FRAME UINTPTR_MAX /* ends a thread's lists */

enum { WORD = sizeof(uintptr_t), SEARCHED_THREAD_BYTES = 2048, SEARCH_BATCH = 32 };

static bool is_on_stack(const struct thread_stack *stack, uintptr_t address)
{
    return address >= stack->lowest && address < stack->end && address % WORD == 0;
}

/* `word` is what lies at `place`. */
typedef bool member_test(const struct clr *clr, const void *context, uintptr_t place,
                         uintptr_t word);

/* Members of a thread lie further up on arm64, and few are in a descriptor. Returns the offset of
 * the first place that the layout allows and that `fits`, or 0. */
static size_t find_member(const struct clr *clr, uintptr_t thread, enum clr_item item,
                          member_test *fits, const void *context)
{
    struct clr_offsets offsets = clr_candidates(clr, item, SEARCHED_THREAD_BYTES);
    uintptr_t words[SEARCH_BATCH];
    for (size_t start = offsets.first;
         start < offsets.end && clr_read(clr, thread + start, words, sizeof words);
         start += sizeof words)
        for (size_t i = 0, at = start; i < SEARCH_BATCH && at < offsets.end; i++, at += WORD)
            if (fits(clr, context, thread + at, words[i]))
                return at;
    return 0;
}

/* Beside a stack's bounds lies the end of the reserve that the runtime keeps at its bottom. */
static bool read_bounds(const struct clr *clr, uintptr_t place, struct thread_stack *stack)
{
    struct {
        uintptr_t end, lowest, reserve_end;
    } bounds;
    if (!CLR_MEMBERS(clr, place, &bounds, CLR_BOUNDS_END, CLR_BOUNDS_LOWEST,
                     CLR_BOUNDS_RESERVE_END) ||
        !may_be_address(bounds.end) || bounds.lowest >= bounds.end)
        return false;
    uintptr_t reserve_end = bounds.lowest + clr_value(clr, CLR_STACK_RESERVE_SIZE);
    if (bounds.reserve_end != (reserve_end < bounds.end ? reserve_end : bounds.end))
        return false;
    stack->lowest = bounds.lowest;
    stack->start = stack->end = bounds.end;
    return true;
}

static bool are_bounds(const struct clr *clr, const void *frame, uintptr_t place, uintptr_t word)
{
    struct thread_stack stack;
    return word > *(const uintptr_t *)frame && read_bounds(clr, place, &stack) &&
           is_on_stack(&stack, *(const uintptr_t *)frame);
}

/* --- Where managed code ends. Whenever a thread leaves it, it links a record, which the runtime
 * calls a Frame, on its stack. It cannot unlink one while the world is stopped --- */

static void lower_start(struct thread_stack *stack, uintptr_t address)
{
    if (is_on_stack(stack, address) && address < stack->start)
        stack->start = address;
}

/* Up to .NET 9 the record can be a local of a native helper, which keeps references in its other
 * locals. The record has the helper's stack pointer, at a place that depends on the processor. */
static bool include_helper(const struct clr *clr, struct thread_stack *stack)
{
    enum { RECORD_WORDS = 48, LARGEST_HELPER = 2048 };
    uintptr_t words[RECORD_WORDS];
    if (clr_member(clr, stack->frame, CLR_HELPER_FRAME_THREAD) != stack->thread ||
        !clr_read(clr, stack->frame, words, sizeof words))
        return false;
    for (size_t i = 0; i < RECORD_WORDS; i++)
        if (stack->frame - words[i] <= LARGEST_HELPER)
            lower_start(stack, words[i]);
    return true;
}

/* For a call of native code, the record lies among the locals of the calling method. Should it be
 * another kind of record, we at worst read too much. */
static void include_caller(const struct clr *clr, struct thread_stack *stack)
{
    struct {
        uintptr_t stack_pointer, return_address;
    } call;
    if (CLR_MEMBERS(clr, stack->frame, &call, CLR_CALL_FRAME_STACK_POINTER,
                    CLR_CALL_FRAME_RETURN_ADDRESS) &&
        call.return_address)
        lower_start(stack, call.stack_pointer);
}

static bool frames_lie_on_stack(const struct clr *clr, const struct thread_stack *stack)
{
    uintptr_t frame = stack->frame;
    struct ring_watch watch = {0};
    while (is_on_stack(stack, frame) && !closes_ring(&watch, frame))
        frame = clr_member(clr, frame, CLR_FRAME_NEXT);
    return frame == NO_FRAME;
}

bool thread_stack_find(struct thread_reader *reader, uintptr_t thread, struct thread_stack *stack)
{
    const struct clr *clr = reader->clr;
    uintptr_t frame = clr_member(clr, thread, CLR_THREAD_FRAME);
    *stack = (struct thread_stack){.thread = thread};
    if (!reader->bounds_offset && frame != NO_FRAME)
        reader->bounds_offset =
            find_member(clr, thread, CLR_THREAD_STACK_BOUNDS, are_bounds, &frame);
    if (reader->bounds_offset)
        read_bounds(clr, thread + reader->bounds_offset, stack);
    /* It runs no managed code: not yet, or no more. Then its stack may be gone. */
    if (frame == NO_FRAME)
        return true;
    stack->frame = stack->start = frame;
    if (!frames_lie_on_stack(clr, stack))
        return false;
    if (!include_helper(clr, stack))
        include_caller(clr, stack);
    return true;
}

/* --- The words --- */

bool thread_words_visit(const struct thread_reader *reader, uintptr_t start, uintptr_t end,
                        stack_word_visitor *visit, void *context)
{
    uintptr_t words[CLR_LONGEST_READ / WORD];
    const struct gc_bounds bounds = reader->bounds;
    for (; start < end; start += sizeof words) {
        size_t size = end - start < sizeof words ? end - start : sizeof words;
        if (!clr_read(reader->clr, start, words, size))
            return false;
#pragma GCC unroll 8
        for (size_t i = 0; i < size / WORD; i++)
            if (__builtin_expect(gc_bounds_contain(bounds, words[i]), 0) &&
                !visit(context, start + i * WORD, words[i]))
                return false;
    }
    return true;
}

/* Native code of the runtime lists the locals in which it has references, each run in a GCFrame. */
struct protected_run {
    uintptr_t next, thread, slots, count;
};

static bool read_run(const struct clr *clr, const struct thread_stack *stack, uintptr_t address,
                     struct protected_run *run)
{
    return is_on_stack(stack, address) &&
           CLR_MEMBERS(clr, address, run, CLR_PROTECTED_NEXT, CLR_PROTECTED_THREAD,
                       CLR_PROTECTED_SLOTS, CLR_PROTECTED_COUNT) &&
           run->thread == stack->thread && may_be_address(run->slots) &&
           run->count <= (stack->end - stack->lowest) / WORD;
}

static bool is_run(const struct clr *clr, const void *stack, uintptr_t place, uintptr_t word)
{
    (void)place;
    struct protected_run run;
    return read_run(clr, stack, word, &run);
}

static bool visit_protected(struct thread_reader *reader, const struct thread_stack *stack,
                            stack_word_visitor *visit, void *context)
{
    const struct clr *clr = reader->clr;
    if (!reader->protected_offset)
        reader->protected_offset =
            find_member(clr, stack->thread, CLR_THREAD_PROTECTED, is_run, stack);
    struct protected_run run = {0};
    if (reader->protected_offset)
        run.next = clr_word(clr, stack->thread + reader->protected_offset);
    struct ring_watch watch = {0};
    while (run.next && run.next != NO_FRAME) {
        if (closes_ring(&watch, run.next) || !read_run(clr, stack, run.next, &run))
            return false;
        bool is_visited = run.slots >= stack->start && run.slots < stack->end;
        if (!is_visited &&
            !thread_words_visit(reader, run.slots, run.slots + run.count * WORD, visit, context))
            return false;
    }
    return true;
}

bool thread_stack_visit(struct thread_reader *reader, const struct thread_stack *stack,
                        stack_word_visitor *visit, void *context)
{
    return thread_words_visit(reader, stack->start, stack->end, visit, context) &&
           visit_protected(reader, stack, visit, context);
}

/* --- Thread statics --- */

struct storage_owner {
    uintptr_t thread, locals;
};

/* The storage and the runtime's locals are both among the thread-local variables of one library. */
static bool is_storage(const struct clr *clr, const void *context, uintptr_t place, uintptr_t word)
{
    enum { NEAR = 16 << 10 };
    (void)place;
    const struct storage_owner *owner = context;
    return word != owner->locals && word - (owner->locals - NEAR) < 2 * (uintptr_t)NEAR &&
           clr_member(clr, word, CLR_STORAGE_THREAD) == owner->thread;
}

bool thread_statics_array_find(struct thread_reader *reader, uintptr_t thread, uintptr_t *array)
{
    const struct clr *clr = reader->clr;
    /* A thread has locals from its start until it has given up its statics. */
    struct storage_owner owner = {thread, clr_member(clr, thread, CLR_THREAD_LOCALS)};
    *array = 0;
    if (!owner.locals)
        return true;
    if (!reader->storage_offset)
        reader->storage_offset = find_member(clr, thread, CLR_THREAD_STORAGE, is_storage, &owner);
    if (!reader->storage_offset || !clr_knows(clr->layout, PART_STATICS))
        return false;
    uintptr_t address = clr_word(clr, thread + reader->storage_offset);
    struct {
        uintptr_t array, thread;
    } storage;
    if (!CLR_MEMBERS(clr, address, &storage, CLR_STORAGE_ARRAY, CLR_STORAGE_THREAD))
        return false;
    *array = storage.array;
    return storage.thread == thread && (!*array || gc_bounds_contain(reader->bounds, *array));
}
