#include "agent/coreclr/snapshot/stack_methods.h"

#include <string.h>

#include "agent/coreclr/host/own_objects.h"
#include "agent/coreclr/host/profiler.h"

#define ENABLE_STACK_SNAPSHOT UINT64_C(0x10000000)
#define WALKS_BUDGET_NS (MILLISECOND_NS * 6 / 10)

enum { INFO_DO_STACK_SNAPSHOT = 36, SNAPSHOT_REGISTER_CONTEXT = 1, WORD = sizeof(uintptr_t) };

/* In the runtime's copy of a frame's registers: the stack pointer, and those that a callee must
 * leave as it found them. */
#ifdef __x86_64__
enum { CONTEXT_SP = 0x98, CONTEXT_FP = 0xa0, CONTEXT_SIZE = 0x100 };
static const uint16_t kept_registers[] = {0x90, 0xa0, 0xd8, 0xe0, 0xe8, 0xf0};
#else
enum { CONTEXT_SP = 0x100, CONTEXT_SIZE = 0x110 };
static const uint16_t kept_registers[] = {0xa0, 0xa8, 0xb0, 0xb8, 0xc0,
                                          0xc8, 0xd0, 0xd8, 0xe0, 0xe8};
#endif
enum { KEPT_COUNT = sizeof kept_registers / sizeof *kept_registers };

/* One walk, from the innermost frame out. */
struct trace {
    struct stack_methods *methods;
    const struct clr *clr;
    const struct thread_stack *stack;
    uint64_t deadline_ns;
    struct stack_word *next, *end; /* the words that no frame has reached yet */
    uintptr_t function;            /* of the frame before; 0 for native code */
    uintptr_t function_end;        /* of that frame, or 0 */
    uintptr_t loader;              /* the last that became a root */
    /* A method may have its reference in a register, which some callee has then put aside. So a
     * word with a register's value goes to each caller in turn that has the same value there. */
    struct stack_word *put_aside[KEPT_COUNT];
};

static uintptr_t register_at(const uint8_t *context, size_t offset)
{
    uintptr_t value = 0;
    memcpy(&value, context + offset, sizeof value);
    return value;
}

/* On x64 a frame ends with the registers that it has put aside, the frame pointer's target and the
 * return address. 0 where that is not known. */
static uintptr_t frame_end(const uint8_t *context)
{
#ifdef __x86_64__
    if (register_at(context, CONTEXT_FP) >= register_at(context, CONTEXT_SP))
        return register_at(context, CONTEXT_FP) + (uintptr_t)2 * WORD;
#endif
    (void)context;
    return 0;
}

/* They may belong to a caller that the walk does not report. */
static void disown_registers(struct trace *trace)
{
    for (size_t i = 0; i < KEPT_COUNT; i++)
        if (trace->put_aside[i])
            trace->put_aside[i]->function = 0;
    memset(trace->put_aside, 0, sizeof trace->put_aside);
}

static void note_frame(struct trace *trace, uintptr_t sp, uintptr_t return_address)
{
    struct stack_methods *methods = trace->methods;
    if (methods->frame_count < MAX_WALKED_FRAMES)
        methods->frames[methods->frame_count++] =
            (struct walked_frame){trace->stack->end - sp, return_address};
}

/* The words below `sp` lie in the frame before. The walk leaves out dynamic methods, though, whose
 * words and registers must not go to their callee. */
static void end_frame(struct trace *trace, uintptr_t sp)
{
    bool has_gap = trace->function && trace->function_end && trace->function_end < sp;
    uintptr_t own_end = has_gap ? trace->function_end - (uintptr_t)(KEPT_COUNT + 1) * WORD : sp;
    for (; trace->next < trace->end && trace->next->slot < sp; trace->next++)
        trace->next->function = trace->next->slot < own_end ? trace->function : 0;
    if (!has_gap)
        return;
    disown_registers(trace);
    note_frame(trace, trace->function_end, clr_word(trace->clr, trace->function_end - WORD));
}

static void pass_registers_on(struct trace *trace, struct stack_word *first, uintptr_t caller,
                              const uint8_t *context)
{
    for (size_t i = 0; i < KEPT_COUNT; i++) {
        uintptr_t value = register_at(context, kept_registers[i]);
        struct stack_word **aside = &trace->put_aside[i];
        if (*aside && (*aside)->word != value)
            *aside = NULL;
        for (struct stack_word *word = trace->next; !*aside && word-- > first;)
            if (word->word == value)
                *aside = word;
        if (*aside)
            (*aside)->function = caller;
    }
}

static int32_t on_loader(uintptr_t object, const uintptr_t *field, void *context)
{
    (void)object;
    *(uintptr_t *)context = *field;
    return true;
}

/* The API tells a class's loader only as a reference of an instance. A blank one has no other. */
static uintptr_t find_loader(struct stack_methods *methods, uintptr_t function)
{
    struct com_object *info = methods->profiler->info;
    uintptr_t class = 0, loader = 0;
    if (COM_CALL(info, INFO_GET_FUNCTION_INFO, function, &class) < 0 || !class ||
        class_at(class)->base_size > sizeof methods->blank_object)
        return 0;
    methods->blank_object[0] = class;
    COM_CALL(info, INFO_ENUMERATE_OBJECT_REFERENCES, methods->blank_object, on_loader, &loader);
    return loader;
}

static bool add_loader(struct trace *trace, uintptr_t function)
{
    enum { TICKS_A_FRAME = 256 };
    struct walk *walk = trace->methods->walk;
    uintptr_t loader = find_loader(trace->methods, function);
    if (loader && loader != trace->loader)
        walk_add_root(walk, ROOT_STACK, trace->loader = loader, "a running method");
    walk_skip_ahead(walk, TICKS_A_FRAME);
    return walk_tick(walk);
}

static hresult on_frame(uintptr_t function, uintptr_t address, uintptr_t frame_info,
                        uint32_t context_size, const uint8_t *context, void *data)
{
    (void)frame_info;
    struct trace *trace = data;
    struct stack_methods *methods = trace->methods;
    if (!context || context_size < CONTEXT_SIZE ||
        (methods->seeks_loaders ? function && !add_loader(trace, function)
                                : agent_now() > trace->deadline_ns))
        return COM_FAIL;
    uintptr_t sp = register_at(context, CONTEXT_SP);
    struct stack_word *first = trace->next;
    end_frame(trace, sp);
    if (function)
        pass_registers_on(trace, first, function, context);
    else
        memset(trace->put_aside, 0, sizeof trace->put_aside);
    trace->function = function;
    trace->function_end = frame_end(context);
    if (function)
        note_frame(trace, sp, address);
    return COM_OK;
}

/* On x64 a call leaves its return address just below the caller's stack pointer; elsewhere no two
 * stacks are found to be the same. For a call of native code, the runtime's record has it. */
static bool stands_at(const struct clr *clr, const struct thread_stack *stack,
                      const struct walked_stack *walked)
{
    if (walked->depth != stack->end - stack->frame)
        return false;
    for (size_t i = 0; i < walked->frame_count; i++) {
        uintptr_t address = walked->frames[i].return_address;
        if (clr_word(clr, stack->end - walked->frames[i].depth - WORD) != address &&
            (i > 0 || clr_member(clr, stack->frame, CLR_CALL_FRAME_RETURN_ADDRESS) != address))
            return false;
    }
    return walked->frame_count > 0;
}

static void copy_functions(const struct walked_stack *walked, const struct thread_stack *stack,
                           struct stack_word *words, size_t count)
{
    const struct stack_word *same = walked->words, *end = same + walked->word_count;
    for (struct stack_word *word = words; word < words + count; word++) {
        uintptr_t slot = walked->end - (stack->end - word->slot);
        while (same < end && same->slot < slot)
            same++;
        if (same < end && same->slot == slot)
            word->function = same->function;
    }
}

static void walk_stack(struct stack_methods *methods, const struct clr *clr,
                       const struct thread_stack *stack, struct stack_word *words, size_t count)
{
    uint64_t start_ns = agent_now();
    size_t first_frame = methods->frame_count, stack_count = methods->stack_count;
    struct trace trace = {.methods = methods,
                          .clr = clr,
                          .stack = stack,
                          .deadline_ns = start_ns + WALKS_BUDGET_NS - methods->spent_ns,
                          .next = words,
                          .end = words + count};
    hresult result = COM_CALL(methods->profiler->info, INFO_DO_STACK_SNAPSHOT, stack->thread,
                              on_frame, SNAPSHOT_REGISTER_CONTEXT, &trace);
    /* It also refuses a thread with no managed frame, or in the midst of unwinding. */
    if (result < 0)
        disown_registers(&trace);
    else if (methods->stack_count < MAX_WALKED_STACKS && methods->frame_count < MAX_WALKED_FRAMES)
        methods->stacks[methods->stack_count++] =
            (struct walked_stack){.end = stack->end,
                                  .depth = stack->end - stack->frame,
                                  .frames = methods->frames + first_frame,
                                  .frame_count = methods->frame_count - first_frame,
                                  .words = words,
                                  .word_count = count};
    if (methods->stack_count == stack_count)
        methods->frame_count = first_frame;
    methods->spent_ns += agent_now() - start_ns;
}

void stack_methods_find(struct stack_methods *methods, const struct clr *clr,
                        const struct thread_stack *stack, struct stack_word *words, size_t count)
{
    /* Those that come last, and out of order, are the runtime's. */
    while (count && (words[count - 1].slot < stack->start || words[count - 1].slot >= stack->end))
        count--;
    if (!methods->profiler || !stack->frame || (!count && !methods->seeks_loaders))
        return;
    for (size_t i = 0; i < methods->stack_count; i++)
        if (stands_at(clr, stack, &methods->stacks[i])) {
            copy_functions(&methods->stacks[i], stack, words, count);
            return;
        }
    if (methods->seeks_loaders || methods->spent_ns < WALKS_BUDGET_NS)
        walk_stack(methods, clr, stack, words, count);
}

void stack_methods_open(struct stack_methods *methods, struct profiler *profiler, struct walk *walk,
                        bool has_collectible_code)
{
    methods->walk = walk;
    methods->seeks_loaders = has_collectible_code;
    /* The walk pays for no page fault of ours. */
    agent_prefault(methods, offsetof(struct stack_methods, blank_object));
    /* One address for all snapshots, as each takes up a place among the users of masks. */
    if (masks_set(profiler, &profiler->take_lock, ENABLE_STACK_SNAPSHOT))
        methods->profiler = profiler;
}

void stack_methods_close(struct stack_methods *methods)
{
    if (methods->profiler)
        masks_set(methods->profiler, &methods->profiler->take_lock, 0);
}
