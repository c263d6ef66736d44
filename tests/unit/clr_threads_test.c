/* A stopped thread, laid out by hand as .NET 9 has it. Places are counted in words. */
#include "clr/thread_roots.h"
#include "suite.h"
#include "toy_memory.h"

enum { FRAME = 1, LOCALS = 4, STACK_END = 15, STACK_START = 16, RESERVE_END = 17 };
enum { SOME_PLACE = 77, OTHER_PLACE = 116, THREAD_WORDS = 256 };
enum { STACK_WORDS = 2000, INNER_FRAME = 1000, OUTER_FRAME = 1900, OBJECT = 0x100000 };

struct toy_thread {
    struct toy_memory *memory;
    struct thread_reader reader;
    uintptr_t address, stack_address;
    uintptr_t *record, *stack;
    size_t found_count;
    uintptr_t lowest_found; /* a place on the stack */
};

static uintptr_t stack_place(const struct toy_thread *thread, size_t place)
{
    return thread->stack_address + place * sizeof(uintptr_t);
}

/* Every tenth word of its stack points into the heap, in the dead part too. */
static struct toy_thread make_thread(void)
{
    struct toy_memory *memory = toy_memory_create();
    clr_layout_open(&memory->layout, &memory->clr, 9, 0);
    struct toy_thread thread = {.memory = memory,
                                .reader = {.clr = &memory->clr, .bounds = {OBJECT, STACK_WORDS}}};
    thread.address = toy_memory_add(memory, NULL, THREAD_WORDS * sizeof(uintptr_t));
    thread.stack_address = toy_memory_add(memory, NULL, STACK_WORDS * sizeof(uintptr_t));
    thread.record = toy_memory_at(memory, thread.address);
    thread.stack = toy_memory_at(memory, thread.stack_address);
    for (size_t place = 9; place < STACK_WORDS; place += 10)
        thread.stack[place] = OBJECT + place;
    thread.record[STACK_START] = stack_place(&thread, 0);
    /* So small a stack is all reserve. */
    thread.record[RESERVE_END] = thread.record[STACK_END] = stack_place(&thread, STACK_WORDS);
    thread.record[FRAME] = stack_place(&thread, INNER_FRAME);
    thread.stack[INNER_FRAME + 1] = stack_place(&thread, OUTER_FRAME);
    thread.stack[OUTER_FRAME + 1] = UINTPTR_MAX;
    return thread;
}

static bool note_word(void *context, uintptr_t slot, uintptr_t word)
{
    struct toy_thread *thread = context;
    CU_ASSERT(slot == stack_place(thread, word - OBJECT));
    if (!thread->found_count++ || word - OBJECT < thread->lowest_found)
        thread->lowest_found = word - OBJECT;
    return true;
}

static bool visit(struct toy_thread *thread)
{
    struct thread_stack stack;
    thread->found_count = 0;
    return thread_stack_find(&thread->reader, thread->address, &stack) &&
           thread_stack_visit(&thread->reader, &stack, note_word, thread);
}

static void a_stack_is_read_from_where_managed_code_ends(void)
{
    struct toy_thread thread = make_thread();
    CU_ASSERT(visit(&thread) && thread.found_count == 100 && thread.lowest_found == 1009);
    /* A call of native code: first one that has returned. */
    thread.stack[INNER_FRAME + 3] = stack_place(&thread, 500);
    CU_ASSERT(visit(&thread) && thread.found_count == 100);
    thread.stack[INNER_FRAME + 4] = 0x7000;
    CU_ASSERT(visit(&thread) && thread.found_count == 150 && thread.lowest_found == 509);
    /* A helper, in whose record that word is far too low for its stack pointer */
    thread.stack[INNER_FRAME + 4] = thread.address;
    thread.stack[INNER_FRAME + 22] = stack_place(&thread, 980);
    CU_ASSERT(visit(&thread) && thread.found_count == 102);
    free(thread.memory);
}

static void what_native_code_protects_below_that_is_found(void)
{
    struct toy_thread thread = make_thread();
    uintptr_t *run = thread.stack + 100;
    run[0] = 0;
    run[1] = thread.address;
    run[2] = stack_place(&thread, 48);
    run[3] = 12;
    thread.record[SOME_PLACE - 1] = stack_place(&thread, 200);
    thread.record[SOME_PLACE] = stack_place(&thread, 100);
    CU_ASSERT(visit(&thread) && thread.found_count == 102 && thread.lowest_found == 49);
    run[0] = stack_place(&thread, 200);
    CU_ASSERT(!visit(&thread));
    run[0] = stack_place(&thread, 100);
    CU_ASSERT(!visit(&thread));
    free(thread.memory);
}

static void the_stack_of_a_thread_outside_managed_code_is_not_touched(void)
{
    struct toy_thread thread = make_thread();
    thread.record[FRAME] = UINTPTR_MAX;
    thread.memory->used = THREAD_WORDS * sizeof(uintptr_t);
    CU_ASSERT(visit(&thread) && thread.found_count == 0);
    thread.record[STACK_START] = thread.record[STACK_END] = 0;
    CU_ASSERT(visit(&thread) && thread.found_count == 0);
    free(thread.memory);
}

static void records_that_leave_the_stack_or_never_end_are_refused(void)
{
    struct toy_thread thread = make_thread();
    const uintptr_t wrong[] = {0, thread.address, stack_place(&thread, INNER_FRAME)};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++) {
        thread.stack[OUTER_FRAME + 1] = wrong[i];
        CU_ASSERT(!visit(&thread));
    }
    /* As on a stack for signals */
    thread.stack[OUTER_FRAME + 1] = UINTPTR_MAX;
    thread.record[STACK_START] = stack_place(&thread, INNER_FRAME + 10);
    CU_ASSERT(!visit(&thread));
    /* And with bounds that the reserve contradicts */
    thread.record[STACK_START] = stack_place(&thread, 0);
    CU_ASSERT(visit(&thread));
    thread.record[RESERVE_END] -= 8;
    CU_ASSERT(!visit(&thread));
    free(thread.memory);
}

static size_t read_count;
static bool (*toy_read)(const struct clr *clr, uintptr_t address, void *bytes, size_t size);

static bool count_read(const struct clr *clr, uintptr_t address, void *bytes, size_t size)
{
    read_count++;
    return toy_read(clr, address, bytes, size);
}

static bool is_soon_refused(struct toy_thread *thread)
{
    toy_read = thread->memory->clr.read;
    thread->memory->clr.read = count_read;
    read_count = 0;
    bool is_refused = !visit(thread);
    thread->memory->clr.read = toy_read;
    return is_refused && read_count < STACK_WORDS / 20;
}

static bool accept_word(void *context, uintptr_t slot, uintptr_t word)
{
    (void)slot, (void)word;
    ((struct toy_thread *)context)->found_count++;
    return true;
}

/* Before the pause, a thread is read while it runs, and no other can start or end meanwhile. */
static void half_overwritten_records_cost_few_reads(void)
{
    struct toy_thread thread = make_thread();
    uintptr_t *run = thread.stack + 100;
    run[1] = thread.address;
    run[2] = stack_place(&thread, 48);
    thread.record[SOME_PLACE] = stack_place(&thread, 100);
    CU_ASSERT(visit(&thread));

    run[3] = UINT32_MAX;
    struct thread_stack stack;
    thread.found_count = 0;
    CU_ASSERT(thread_stack_find(&thread.reader, thread.address, &stack) &&
              !thread_stack_visit(&thread.reader, &stack, accept_word, &thread));
    CU_ASSERT(thread.found_count == 100);

    run[3] = 1;
    run[0] = stack_place(&thread, 100);
    CU_ASSERT(is_soon_refused(&thread));
    run[0] = 0;
    thread.stack[OUTER_FRAME + 1] = stack_place(&thread, INNER_FRAME);
    CU_ASSERT(is_soon_refused(&thread));
    free(thread.memory);
}

static void thread_statics_are_found_by_their_link_back_to_the_thread(void)
{
    struct toy_thread thread = make_thread();
    const uintptr_t storage[] = {3, OBJECT + 8, 0, thread.address}, other[] = {3, OBJECT, 0, 0};
    uintptr_t array = 1;
    CU_ASSERT(thread_statics_array_find(&thread.reader, thread.address, &array) && !array);
    thread.record[LOCALS] = toy_memory_add(thread.memory, NULL, 64);
    thread.record[SOME_PLACE] = toy_memory_add(thread.memory, other, sizeof other);
    CU_ASSERT(!thread_statics_array_find(&thread.reader, thread.address, &array));
    thread.record[OTHER_PLACE] = toy_memory_add(thread.memory, storage, sizeof storage);
    CU_ASSERT(thread_statics_array_find(&thread.reader, thread.address, &array));
    CU_ASSERT(array == OBJECT + 8);
    thread.record[OTHER_PLACE] = thread.record[SOME_PLACE];
    CU_ASSERT(!thread_statics_array_find(&thread.reader, thread.address, &array));
    free(thread.memory);
}

CU_TestInfo clr_threads_tests[] = {
    {"a stack is read from where managed code ends", a_stack_is_read_from_where_managed_code_ends},
    {"what native code protects below that is found",
     what_native_code_protects_below_that_is_found},
    {"the stack of a thread outside managed code is not touched",
     the_stack_of_a_thread_outside_managed_code_is_not_touched},
    {"records that leave the stack or never end are refused",
     records_that_leave_the_stack_or_never_end_are_refused},
    {"half-overwritten records cost few reads", half_overwritten_records_cost_few_reads},
    {"thread statics are found by their link back to the thread",
     thread_statics_are_found_by_their_link_back_to_the_thread},
    CU_TEST_INFO_NULL,
};
