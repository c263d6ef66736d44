/* The GC's handles and finalizer queues, laid out by hand as .NET 10 has them. */
#include <string.h>

#include "clr/finalizer_queue.h"
#include "clr/handles.h"
#include "suite.h"
#include "toy_memory.h"

enum { SEGMENT_SIZE = 65536, KINDS = 1560, VALUE_BLOCKS = 1680, NEXT = 1998, TABLE = 2006 };
enum { BLOCKS = 4096, BLOCK_SIZE = 512, BLOCK_COUNT = 120, FIRST_SEGMENT = 56 };
enum { WEAK = 0, STRONG = 2, PINNED = 3, VARIABLE = 4, COUNTED = 5, DEPENDENT = 6, VALUES = 12 };
enum { OBJECT = 0x100000, CPU_COUNT = 3, MOST_FOUND = 16 };

struct toy_gc {
    struct toy_memory *memory;
    uintptr_t tables; /* a list, with room for a word past its end */
    uintptr_t segments[CPU_COUNT];
};

struct found {
    size_t count;
    struct {
        enum handle_kind kind;
        uintptr_t target, value;
    } items[MOST_FOUND];
};

static void put(struct toy_memory *memory, uintptr_t address, uintptr_t word)
{
    memcpy(toy_memory_at(memory, address), &word, sizeof word);
}

static uintptr_t add_word(struct toy_memory *memory, uintptr_t word)
{
    return toy_memory_add(memory, &word, sizeof word);
}

static uintptr_t add_segment(struct toy_memory *memory, uintptr_t table)
{
    toy_memory_add(memory, NULL, SEGMENT_SIZE - memory->used % SEGMENT_SIZE - 16);
    memory->used += SEGMENT_SIZE - memory->used % SEGMENT_SIZE;
    uintptr_t segment = toy_memory_add(memory, NULL, BLOCKS + (size_t)8 * BLOCK_SIZE);
    memset(toy_memory_at(memory, segment + KINDS), 0xff, BLOCK_COUNT);
    memset(toy_memory_at(memory, segment + VALUE_BLOCKS), 0xff, BLOCK_COUNT);
    put(memory, segment + TABLE, table);
    return segment;
}

/* It is the last handle of its block. */
static void add_handle(struct toy_memory *memory, uintptr_t segment, size_t block, uint8_t kind,
                       uintptr_t target)
{
    *(uint8_t *)toy_memory_at(memory, segment + KINDS + block) = kind;
    put(memory, segment + BLOCKS + (block + 1) * BLOCK_SIZE - 8, target);
}

/* With a table for each CPU, and in each one strong handle. No heaps means Workstation GC. */
static struct toy_gc make_gc(uintptr_t heap_count)
{
    struct toy_memory *memory = toy_memory_create();
    struct toy_gc gc = {.memory = memory, .tables = toy_memory_add(memory, NULL, 64)};
    clr_layout_open(&memory->layout, &memory->clr, 10, 0);
    uintptr_t buckets[10] = {add_word(memory, gc.tables)};
    uintptr_t map[2] = {toy_memory_add(memory, buckets, sizeof buckets)};
    memory->layout.values[CLR_HANDLE_MAP] = (int64_t)toy_memory_add(memory, map, sizeof map);
    if (heap_count) {
        memory->layout.values[CLR_GC_HEAP_COUNT] = (int64_t)add_word(memory, heap_count);
        memory->layout.values[CLR_GC_HEAPS] = (int64_t)add_word(memory, 0);
    }
    for (size_t i = 0; i < CPU_COUNT; i++) {
        uintptr_t table = toy_memory_add(memory, NULL, 64);
        put(memory, gc.tables + 8 * i, table);
        put(memory, table + FIRST_SEGMENT, gc.segments[i] = add_segment(memory, table));
        add_handle(memory, gc.segments[i], 0, STRONG, OBJECT + 8 * i);
    }
    return gc;
}

static bool note_handle(void *context, enum handle_kind kind, uintptr_t target, uintptr_t value)
{
    struct found *found = context;
    if (found->count == MOST_FOUND)
        return false;
    found->items[found->count].kind = kind;
    found->items[found->count].target = target;
    found->items[found->count++].value = value;
    return true;
}

static bool visit(const struct toy_gc *gc, struct found *found)
{
    *found = (struct found){0};
    return clr_handles_visit(&gc->memory->clr, note_handle, found);
}

static void handles_come_by_kind_from_every_segment(void)
{
    struct toy_gc gc = make_gc(0);
    struct toy_memory *memory = gc.memory;
    uintptr_t second = add_segment(memory, clr_word(&memory->clr, gc.tables));
    put(memory, gc.segments[0] + NEXT, second);
    add_handle(memory, gc.segments[0], 1, WEAK, OBJECT + 80);
    add_handle(memory, gc.segments[0], 3, PINNED, OBJECT + 88);
    add_handle(memory, second, 0, COUNTED, OBJECT + 96);
    add_handle(memory, second, 1, DEPENDENT, OBJECT + 104);
    add_handle(memory, second, 7, VALUES, OBJECT + 112);
    *(uint8_t *)toy_memory_at(memory, second + VALUE_BLOCKS + 1) = 7;
    struct found found;
    CU_ASSERT(visit(&gc, &found) && found.count == 4);
    CU_ASSERT(found.items[0].kind == HANDLE_STRONG && found.items[0].target == OBJECT);
    CU_ASSERT(found.items[1].kind == HANDLE_PINNED && found.items[1].target == OBJECT + 88);
    CU_ASSERT(found.items[2].kind == HANDLE_COUNTED && found.items[2].target == OBJECT + 96);
    CU_ASSERT(found.items[3].kind == HANDLE_DEPENDENT && found.items[3].target == OBJECT + 104);
    CU_ASSERT(found.items[3].value == OBJECT + 112);
    free(memory);
}

static void server_gc_has_a_table_for_each_cpu_whatever_follows_their_list(void)
{
    struct toy_gc gc = make_gc(1);
    const uintptr_t followers[] = {0, 0x31, gc.tables, clr_word(&gc.memory->clr, gc.tables + 8)};
    struct found found;
    for (size_t i = 0; i < sizeof followers / sizeof *followers; i++) {
        put(gc.memory, gc.tables + (uintptr_t)8 * CPU_COUNT, followers[i]);
        CU_ASSERT(visit(&gc, &found) && found.count == CPU_COUNT);
        CU_ASSERT(found.items[CPU_COUNT - 1].target == OBJECT + 8 * (CPU_COUNT - 1));
    }
    free(gc.memory);
    gc = make_gc(CPU_COUNT + 1);
    CU_ASSERT(!visit(&gc, &found));
    free(gc.memory);
}

static void tables_that_look_wrong_are_refused(void)
{
    enum { FOREIGN, RING, UNKNOWN_KIND, NO_VALUES, NO_ADDRESS, NO_MEMORY, NO_STRONG, FAULT_COUNT };
    for (int fault = 0; fault < FAULT_COUNT; fault++) {
        struct toy_gc gc = make_gc(0);
        uintptr_t segment = gc.segments[0];
        struct found found;
        CU_ASSERT(visit(&gc, &found));
        if (fault == FOREIGN || fault == RING)
            put(gc.memory, segment + NEXT, gc.segments[fault == FOREIGN]);
        else if (fault == UNKNOWN_KIND || fault == NO_VALUES)
            add_handle(gc.memory, segment, 1, fault == NO_VALUES ? DEPENDENT : VARIABLE, OBJECT);
        else if (fault == NO_MEMORY)
            gc.memory->used = segment % sizeof gc.memory->bytes + BLOCKS + 8;
        else
            add_handle(gc.memory, segment, 0, STRONG, fault == NO_ADDRESS ? OBJECT + 1 : 0);
        CU_ASSERT(!visit(&gc, &found));
        free(gc.memory);
    }
}

static bool note_queued(void *found, uintptr_t object)
{
    return note_handle(found, HANDLE_STRONG, object, 0);
}

static void only_objects_that_wait_for_a_finalizer_are_roots(void)
{
    const struct gc_bounds bounds = {OBJECT, 4096};
    const uintptr_t objects[] = {OBJECT, OBJECT + 8, OBJECT + 16, OBJECT + 24, 0};
    struct toy_memory *memory = toy_memory_create();
    clr_layout_open(&memory->layout, &memory->clr, 10, 0);
    uintptr_t array = toy_memory_add(memory, objects, sizeof objects);
    const uintptr_t ends[] = {array,      array + 8,  array + 8, array + 8,
                              array + 16, array + 24, array + 32};
    uintptr_t queue = toy_memory_add(memory, ends, sizeof ends);
    memory->layout.values[CLR_HEAP_FINALIZER_QUEUE] = (int64_t)add_word(memory, queue);
    struct found found = {0};
    CU_ASSERT(clr_finalizer_queue_visit(&memory->clr, bounds, note_queued, &found));
    CU_ASSERT(found.count == 2 && found.items[0].target == OBJECT + 16);
    CU_ASSERT(found.items[1].target == OBJECT + 24);
    /* With something that is no object, out of order, and beyond all memory */
    const uintptr_t wrong_ends[] = {array + 40, array + 16, array + (1 << 20)};
    for (size_t i = 0; i < 3; i++) {
        put(memory, queue + sizeof ends - 8, wrong_ends[i]);
        CU_ASSERT(!clr_finalizer_queue_visit(&memory->clr, bounds, note_queued, &found));
    }
    free(memory);
}

CU_TestInfo clr_roots_tests[] = {
    {"handles come by kind, from every segment", handles_come_by_kind_from_every_segment},
    {"Server GC has a table for each CPU, whatever follows their list",
     server_gc_has_a_table_for_each_cpu_whatever_follows_their_list},
    {"tables that look wrong are refused", tables_that_look_wrong_are_refused},
    {"only objects that wait for a finalizer are roots",
     only_objects_that_wait_for_a_finalizer_are_roots},
    CU_TEST_INFO_NULL,
};
