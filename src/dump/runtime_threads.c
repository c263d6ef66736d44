/* The runtime's list of its threads, and which of the process's threads each one is. */
#include <stdlib.h>

#include "base/array.h"
#include "clr/thread_roots.h"
#include "dump/runtime.h"

enum { WORD = sizeof(uintptr_t), MAX_THREADS = 1 << 17, SEARCHED_STORE_WORDS = 40 };

static uintptr_t linked_thread(const struct clr *clr, uintptr_t link)
{
    bool is_direct = clr_is(clr->layout, CLR_LINKS_POINT_TO_THREADS);
    return link && !is_direct ? link - clr_value(clr, CLR_LISTED_THREAD_LINK) : link;
}

static uintptr_t next_thread(const struct clr *clr, uintptr_t thread)
{
    return linked_thread(clr, clr_member(clr, thread, CLR_LISTED_THREAD_LINK));
}

/* Without a descriptor, the list is known by its shape: it points to its own start and to its last
 * link, its length follows it, and some thread in it has the runtime's records on its stack. */
static bool is_thread_list(const struct clr *clr, uintptr_t list, size_t *budget)
{
    struct {
        uintptr_t last, count;
    } head;
    if (!CLR_MEMBERS(clr, list, &head, CLR_THREAD_LIST_LAST, CLR_THREAD_LIST_COUNT) ||
        !head.count || head.count > MAX_THREADS)
        return false;
    struct thread_reader reader = {.clr = clr};
    bool has_stack = false, has_last = false;
    size_t count = 0;
    /* A thread that is being added or removed is counted a moment later. */
    for (uintptr_t thread = linked_thread(clr, clr_word(clr, list)); thread;
         thread = next_thread(clr, thread)) {
        if (count++ > head.count || !*budget)
            return false;
        --*budget;
        struct thread_stack stack;
        has_stack = has_stack || (thread_stack_find(&reader, thread, &stack) && stack.frame) ||
                    reader.bounds_offset;
        has_last |= thread == linked_thread(clr, head.last);
    }
    return has_stack && has_last && count + 1 >= head.count;
}

static uintptr_t search_thread_list(const struct dump_runtime *runtime)
{
    const struct clr *clr = runtime->clr;
    size_t own_start = clr_value(clr, CLR_THREAD_LIST_START) / WORD, budget = 2 * MAX_THREADS;
    const uintptr_t *variables = clr_view(clr, runtime->data.start, runtime->data.size);
    for (size_t i = 0; variables && i < runtime->data.size / WORD; i++) {
        uintptr_t store[SEARCHED_STORE_WORDS];
        if (!may_be_address(variables[i]) || !clr_read(clr, variables[i], store, sizeof store))
            continue;
        for (size_t at = 0; at + own_start < COUNT_OF(store); at++) {
            uintptr_t list = variables[i] + at * WORD;
            if (store[at + own_start] == list && is_thread_list(clr, list, &budget))
                return list;
        }
    }
    return 0;
}

static uintptr_t find_thread_list(const struct dump_runtime *runtime)
{
    const struct clr *clr = runtime->clr;
    if (!clr_knows(clr->layout, PART_THREAD_LIST))
        return 0;
    if (!clr_has(clr, CLR_THREAD_STORE) || !clr_has(clr, CLR_STORE_THREAD_LIST))
        return clr_has(clr, CLR_THREAD_LIST_START) ? search_thread_list(runtime) : 0;
    uintptr_t store = clr_member(clr, 0, CLR_THREAD_STORE);
    return store ? store + clr_value(clr, CLR_STORE_THREAD_LIST) : 0;
}

/* --- Pairing --- */

static int compare_ids(const void *left, const void *right)
{
    uint32_t a = (*(const struct dump_thread *const *)left)->id;
    uint32_t b = (*(const struct dump_thread *const *)right)->id;
    return (a > b) - (a < b);
}

static int compare_stack_pointers(const void *left, const void *right)
{
    uintptr_t a = (*(const struct dump_thread *const *)left)->stack_pointer;
    uintptr_t b = (*(const struct dump_thread *const *)right)->stack_pointer;
    return (a > b) - (a < b);
}

static int compare_with_stack(const void *key, const void *item)
{
    const struct thread_stack *stack = key;
    uintptr_t pointer = (*(const struct dump_thread *const *)item)->stack_pointer;
    return (pointer < stack->lowest) - (pointer >= stack->end);
}

/* False unless some thread's stack pointer bears the ids out. */
static bool pair_by_id(struct dump_runtime *runtime, struct thread_reader *reader,
                       const struct dump_thread **states)
{
    size_t count = runtime->process->thread_count;
    bool is_proven = false;
    qsort(states, count, sizeof(void *), compare_ids);
    for (size_t i = 0; i < runtime->thread_count; i++) {
        struct runtime_thread *thread = &runtime->threads[i];
        const struct dump_thread *key = &(struct dump_thread){
            .id = (uint32_t)clr_member(runtime->clr, thread->address, CLR_THREAD_SYSTEM_ID)};
        const struct dump_thread **found =
            bsearch(&key, states, count, sizeof(void *), compare_ids);
        struct thread_stack stack;
        thread->state = found ? *found : NULL;
        if (!is_proven) {
            thread_stack_find(reader, thread->address, &stack);
            is_proven = found && compare_with_stack(&stack, found) == 0;
        }
    }
    return is_proven;
}

/* For a core that gdb took from outside the process's PID namespace. */
static void pair_by_stack(struct dump_runtime *runtime, struct thread_reader *reader,
                          const struct dump_thread **states)
{
    size_t count = runtime->process->thread_count;
    qsort(states, count, sizeof(void *), compare_stack_pointers);
    for (size_t i = 0; i < runtime->thread_count; i++) {
        struct thread_stack stack;
        thread_stack_find(reader, runtime->threads[i].address, &stack);
        const struct dump_thread **found =
            bsearch(&stack, states, count, sizeof(void *), compare_with_stack);
        runtime->threads[i].state = found ? *found : NULL;
    }
}

static bool pair_threads(struct dump_runtime *runtime, struct error *error)
{
    const struct dump_process *process = runtime->process;
    struct thread_reader reader = {.clr = runtime->clr};
    const struct dump_thread **states = calloc(process->thread_count + 1, sizeof(void *));
    if (!states)
        return error_no_memory(error);
    for (size_t i = 0; i < process->thread_count; i++)
        states[i] = &process->threads[i];
    if (!pair_by_id(runtime, &reader, states))
        pair_by_stack(runtime, &reader, states);
    free(states);
    return true;
}

bool dump_runtime_list_threads(struct dump_runtime *runtime, struct error *error)
{
    const struct clr *clr = runtime->clr;
    if (!runtime->thread_list)
        runtime->thread_list = find_thread_list(runtime);
    runtime->thread_count = 0;
    uintptr_t thread = linked_thread(clr, clr_element(clr, runtime->thread_list, 0)), link = 0;
    for (; thread && runtime->thread_count < MAX_THREADS; thread = linked_thread(clr, link)) {
        if (!clr_read(clr, thread + clr_value(clr, CLR_LISTED_THREAD_LINK), &link, sizeof link))
            break;
        if (!array_reserve(&runtime->threads, &runtime->thread_capacity, runtime->thread_count + 1,
                           error))
            return false;
        runtime->threads[runtime->thread_count++] = (struct runtime_thread){.address = thread};
    }
    if (thread || !runtime->thread_count)
        return dump_runtime_lacks(runtime, "list of threads", error);
    return pair_threads(runtime, error);
}
