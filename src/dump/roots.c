#include "dump/roots.h"

#include "agent/coreclr/snapshot/gc_roots.h"
#include "base/bounded_text.h"
#include "dump/loader_roots.h"

enum { WORD = sizeof(uintptr_t), SIGNAL_STACK_SIZE = 64 << 10 };

/* --- A ration of reads. Damaged lists can lead through the same memory over and over, and each is
 * bounded only by itself. A sound process needs less than to read all of its data twice --- */

enum { LEAST_CHARGE = 64, SPARE_RATION = 64 << 20 };

struct rationed_memory {
    struct clr clr;
    const struct dump_process *process;
    uint64_t *left;
};

static bool charge(const struct rationed_memory *memory, size_t size)
{
    uint64_t cost = size < LEAST_CHARGE ? LEAST_CHARGE : size;
    if (cost > *memory->left)
        return false;
    *memory->left -= cost;
    return true;
}

static bool read_rationed(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    const struct rationed_memory *memory = (const struct rationed_memory *)clr;
    return charge(memory, size) && clr_read(&memory->process->clr, address, bytes, size);
}

static const void *view_rationed(const struct clr *clr, uintptr_t address, size_t size)
{
    const struct rationed_memory *memory = (const struct rationed_memory *)clr;
    return charge(memory, size) ? clr_view(&memory->process->clr, address, size) : NULL;
}

static uint64_t ration_for(const struct dump_process *process)
{
    uint64_t ration = SPARE_RATION;
    for (size_t i = 0; i < process->mapping_count; i++)
        if (process->mappings[i].gap == GAP_NONE && process->mappings[i].is_writable)
            ration += 2 * (process->mappings[i].end - process->mappings[i].start);
    return ration;
}

/* --- Threads --- */

struct thread_roots {
    const struct dump_process *process;
    struct walk *walk;
    struct thread_reader reader;
    struct loader_roots loaders;
    char name[32];
};

static bool add_word(void *context, uintptr_t slot, uintptr_t word)
{
    (void)slot;
    struct thread_roots *roots = context;
    walk_add_root(roots->walk, ROOT_STACK | WIRE_ROOT_IS_CONSERVATIVE, word, roots->name);
    return walk_tick(roots->walk);
}

static bool add_words(struct thread_roots *roots, const struct thread_stack *stack)
{
    loader_roots_add_stack(&roots->loaders, stack);
    return thread_stack_visit(&roots->reader, stack, add_word, roots);
}

/* Of a stack's room only the top may have memory. Returns where that starts. */
static uintptr_t lowest_readable(const struct dump_process *process,
                                 const struct thread_stack *stack)
{
    uintptr_t start = stack->end;
    while (start > stack->lowest) {
        const struct dump_mapping *mapping = dump_mapping_at(process, start - 1);
        if (!mapping || mapping->gap != GAP_NONE)
            break;
        start = mapping->start;
    }
    return start > stack->lowest ? start : stack->lowest;
}

/* One that was stopped in the middle of managed code has left no record of that. */
static bool add_running_thread(struct thread_roots *roots, const struct dump_thread *state,
                               struct thread_stack *stack)
{
    for (size_t i = 0; i < state->register_count; i++)
        if (gc_bounds_contain(roots->reader.bounds, state->registers[i]))
            add_word(roots, 0, state->registers[i]);
    uintptr_t top = state->stack_pointer / WORD * WORD;
    if (!stack->end) {
        const struct dump_mapping *mapping = dump_mapping_at(roots->process, top);
        if (!mapping)
            return false;
        stack->lowest = mapping->start;
        stack->end = mapping->end;
    }
    stack->start = top;
    if (top < stack->lowest || top >= stack->end) {
        /* It handles a fault on another stack, which has the registers of that moment. */
        size_t size = dump_readable_size(roots->process, top, SIGNAL_STACK_SIZE);
        stack->start = lowest_readable(roots->process, stack);
        if (stack->start == stack->end ||
            !thread_words_visit(&roots->reader, top, top + size, add_word, roots))
            return false;
    }
    return add_words(roots, stack);
}

static bool add_stack(struct thread_roots *roots, const struct runtime_thread *thread)
{
    struct text name = text_begin(roots->name, sizeof roots->name);
    text_add(&name, thread->state ? "thread " : "a thread");
    if (thread->state)
        text_add_number(&name, thread->state->id);
    /* Below the record of one that waits lie only stale words, which would hold garbage. */
    struct thread_stack stack;
    if (thread_stack_find(&roots->reader, thread->address, &stack) &&
        !clr_member(roots->reader.clr, thread->address, CLR_THREAD_IS_COOPERATIVE))
        return add_words(roots, &stack);
    return thread->state && add_running_thread(roots, thread->state, &stack);
}

static void add_threads(const struct dump_runtime *runtime, struct thread_roots *roots,
                        struct losses *losses)
{
    /* Only a thread that waits shows where each keeps the bounds of its stack. */
    struct thread_stack stack;
    for (size_t i = 0; i < runtime->thread_count && !roots->reader.bounds_offset; i++)
        thread_stack_find(&roots->reader, runtime->threads[i].address, &stack);
    for (size_t i = 0; i < runtime->thread_count && walk_may_go_on(roots->walk); i++) {
        uintptr_t statics = 0;
        bool has_stack = add_stack(roots, &runtime->threads[i]);
        if (!thread_statics_array_find(&roots->reader, runtime->threads[i].address, &statics) ||
            !has_stack)
            losses->lost_thread_count++;
        if (statics)
            walk_add_root(roots->walk, ROOT_THREAD_STATIC, statics, NULL);
    }
}

/* --- The rest --- */

static void add_static(void *walk, enum root_kind kind, uintptr_t object, const char *name)
{
    walk_add_root(walk, kind, object, name);
}

bool dump_roots_add(const struct dump_runtime *runtime, struct dump_types *types, struct walk *walk,
                    struct losses *losses)
{
    uint64_t ration = ration_for(runtime->process), left = ration;
    struct rationed_memory memory = {
        {read_rationed, view_rationed, runtime->clr->layout}, runtime->process, &left};
    struct thread_roots threads = {
        .process = runtime->process,
        .walk = walk,
        .reader.clr = &memory.clr,
        .loaders = {types, walk, .finder.clr = &memory.clr, .code.runtime = runtime}};
    dump_types_visit_statics(types, add_static, walk);
    loader_roots_link_classes(&threads.loaders);
    if (!clr_knows(&runtime->layout, PART_ROOTS))
        return false;
    /* Each kind has a ration of its own, so that damage to one costs no other. */
    left = ration;
    losses->lacks_handles = !gc_roots_add_handles(&memory.clr, walk);
    left = ration;
    bool has_bounds = gc_bounds_read(&memory.clr, &threads.reader.bounds);
    losses->lacks_queues =
        !has_bounds || !gc_roots_add_queued(&memory.clr, threads.reader.bounds, walk);
    left = ration;
    if (has_bounds)
        add_threads(runtime, &threads, losses);
    else
        losses->lost_thread_count = runtime->thread_count;
    return true;
}
