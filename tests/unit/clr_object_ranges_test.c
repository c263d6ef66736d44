#include <string.h>
#include <sys/mman.h>

#include "agent/coreclr/host/class_memory.h"
#include "agent/coreclr/host/own_memory.h"
#include "clr/object.h"
#include "clr/object_ranges.h"
#include "suite.h"

/* Words of .NET 8's records. */
enum { REGION_RESERVED_END = 2, REGION_START = 4, REGION_WORDS = 7 };
enum { THREAD_NEXT_OBJECT = 11, THREAD_LIMIT = 12, THREAD_LINK = 29, THREAD_WORDS = 30 };
enum { CLASS_SHARED_PART = 5, SHARED_PART_CLASS = 2 };

enum { OLD = 0x100000, YOUNG = 0x200000, CURRENT = 0x300000, REGION_SIZE = 0x100000 };
enum { THREAD_COUNT = 4, CAPACITY = 8 };

/* A Workstation GC with three regions. Nothing reads their objects. */
struct toy_runtime {
    struct own_memory memory;
    struct clr_layout layout;
    uintptr_t region[REGION_WORDS], current_region, allocation_end;
    uint32_t background_state, changes;
    uintptr_t threads[THREAD_COUNT][THREAD_WORDS];
    struct generation_range items[CAPACITY];
    struct object_ranges ranges;
};

static void set_context(struct toy_runtime *toy, size_t thread, uintptr_t next, uintptr_t limit)
{
    toy->threads[thread][THREAD_NEXT_OBJECT] = next;
    toy->threads[thread][THREAD_LIMIT] = limit;
}

static void open_toy(struct toy_runtime *toy)
{
    *toy = (struct toy_runtime){
        .region = {[REGION_START] = CURRENT, [REGION_RESERVED_END] = CURRENT + REGION_SIZE},
        .current_region = (uintptr_t)toy->region,
        .allocation_end = CURRENT + 0x9000,
        .background_state = 2,
        .items = {{0, YOUNG, 0x8000, 0}, {0, CURRENT, 0x100, 0}, {2, OLD, 0x5000, 0}},
        .ranges = {.items = toy->items, .count = 3, .capacity = CAPACITY}};
    REQUIRE(own_memory_open(&toy->memory, &toy->layout));
    clr_layout_open(&toy->layout, &toy->memory.clr, 8, 0);
    toy->layout.values[CLR_HEAP_CURRENT_REGION] = (int64_t)&toy->current_region;
    toy->layout.values[CLR_HEAP_ALLOCATION_END] = (int64_t)&toy->allocation_end;
    toy->layout.values[CLR_BACKGROUND_STATE] = (int64_t)&toy->background_state;
    toy->layout.values[CLR_GC_CHANGES_UNDER_WAY] = (int64_t)&toy->changes;
    toy->layout.known_parts |= 1U << PART_REGIONS | 1U << PART_ALLOCATION;
    for (size_t i = 1; i < THREAD_COUNT; i++)
        toy->threads[i - 1][THREAD_LINK] = (uintptr_t)&toy->threads[i][THREAD_LINK];
}

static bool make_and_close(struct toy_runtime *toy)
{
    bool is_made = clr_object_ranges_make(&toy->memory.clr, (uintptr_t)toy->threads, &toy->ranges);
    own_memory_close(&toy->memory);
    return is_made;
}

static bool has_range(const struct toy_runtime *toy, size_t index, int generation, uintptr_t start,
                      uintptr_t end)
{
    const struct generation_range *range = &toy->items[index];
    return range->generation == generation && range->start == start && range->size == end - start;
}

static void contexts_are_cut_out_at_the_start_middle_and_end_of_a_region(void)
{
    struct toy_runtime toy;
    open_toy(&toy);
    set_context(&toy, 0, CURRENT + 0x8000, CURRENT + 0x9000 - 24);
    set_context(&toy, 2, YOUNG, YOUNG + 0x1000);
    set_context(&toy, 3, CURRENT + 0x2000, CURRENT + 0x2000);
    REQUIRE(make_and_close(&toy) && toy.ranges.count == 4);
    CU_ASSERT(has_range(&toy, 0, 2, OLD, OLD + 0x5000));
    CU_ASSERT(has_range(&toy, 1, 0, YOUNG + 0x1018, YOUNG + 0x8000));
    CU_ASSERT(has_range(&toy, 2, 0, CURRENT, CURRENT + 0x2000));
    CU_ASSERT(has_range(&toy, 3, 0, CURRENT + 0x2018, CURRENT + 0x8000));
    CU_ASSERT(toy.ranges.unused_bytes == 0x1000 + 0x1018 + 24);
}

static void a_current_region_that_its_record_calls_empty_is_added(void)
{
    struct toy_runtime toy;
    open_toy(&toy);
    toy.ranges.count = 1;
    REQUIRE(make_and_close(&toy) && toy.ranges.count == 2);
    CU_ASSERT(has_range(&toy, 1, 0, CURRENT, CURRENT + 0x9000));
}

static void a_context_that_cannot_be_right_is_refused(void)
{
    static const uintptr_t contexts[][2] = {
        {OLD - 0x100, OLD - 0x80},            /* before all regions */
        {OLD + 0x100, OLD + 0x200},           /* in an old one */
        {YOUNG + 0x7000, YOUNG + 0x8000},     /* its spare room passes the end */
        {YOUNG + 0x9000, YOUNG + 0xa000},     /* between two */
        {YOUNG + 0x200, YOUNG + 0x100},       /* backwards */
        {YOUNG + 0x101, YOUNG + 0x200},       /* not aligned */
        {CURRENT + 0x1800, CURRENT + 0x2800}, /* across the other thread's */
    };
    for (size_t i = 0; i < sizeof contexts / sizeof *contexts; i++) {
        struct toy_runtime toy;
        open_toy(&toy);
        set_context(&toy, 0, CURRENT + 0x1000, CURRENT + 0x2000);
        set_context(&toy, 1, contexts[i][0], contexts[i][1]);
        CU_ASSERT(!make_and_close(&toy));
    }
}

static void damaged_records_are_refused(void)
{
    enum { RING, WILD_LINK, NO_REGION, PAST_RESERVED_END, BEFORE_START, NO_ROOM, DAMAGE_COUNT };
    for (int damage = 0; damage < DAMAGE_COUNT; damage++) {
        struct toy_runtime toy;
        open_toy(&toy);
        set_context(&toy, 0, CURRENT + 0x1000, CURRENT + 0x2000);
        if (damage == RING)
            toy.threads[3][THREAD_LINK] = (uintptr_t)&toy.threads[1][THREAD_LINK];
        else if (damage == WILD_LINK)
            toy.threads[3][THREAD_LINK] = 0x1000;
        else if (damage == NO_REGION)
            toy.current_region = 0;
        else if (damage == NO_ROOM)
            toy.ranges.capacity = 3;
        else
            toy.allocation_end = damage == BEFORE_START ? CURRENT - 8 : CURRENT + REGION_SIZE + 8;
        CU_ASSERT(!make_and_close(&toy));
    }
}

static void the_gc_is_at_rest_only_when_both_its_words_say_so(void)
{
    struct toy_runtime toy;
    open_toy(&toy);
    CU_ASSERT(clr_gc_is_at_rest(&toy.memory.clr));
    toy.changes = 1;
    CU_ASSERT(!clr_gc_is_at_rest(&toy.memory.clr));
    toy.changes = toy.background_state = 0;
    CU_ASSERT(!clr_gc_is_at_rest(&toy.memory.clr));
    own_memory_close(&toy.memory);
}

/* In a block that can all be read, in one that cannot, and across the end of what can. */
static void only_a_class_passes_for_one_and_no_word_faults(void)
{
    enum { BLOCK = 64 << 10, MAPPED = 4 * BLOCK };
    char *mapping = mmap(NULL, MAPPED, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mapping != MAP_FAILED);
    char *first = mapping + -(uintptr_t)mapping % BLOCK, *end = first + BLOCK + BLOCK / 2;
    REQUIRE(mprotect(first, (size_t)(end - first), PROT_READ | PROT_WRITE) == 0);
    struct toy_runtime toy;
    struct class_memory memory;
    open_toy(&toy);
    class_memory_open(&memory, &toy.memory.clr);
    for (char *block = first; block < end; block += BLOCK) {
        uintptr_t *class = (void *)block, *shared = class + 16, word = (uintptr_t) class;
        memcpy(class, &(struct method_table){.base_size = 32, .parent = 8}, 24);
        class[CLASS_SHARED_PART] = (uintptr_t)shared;
        CU_ASSERT(!clr_is_object_class(&memory.clr, word));
        shared[SHARED_PART_CLASS] = word;
        CU_ASSERT(clr_is_object_class(&memory.clr, word));
        CU_ASSERT(!clr_is_object_class(&memory.clr, word | 1));
        class[CLASS_SHARED_PART] = (uintptr_t)end;
        CU_ASSERT(!clr_is_object_class(&memory.clr, word));
        memcpy(class, &(struct method_table){.flags = HAS_ELEMENTS | 1, .base_size = 24}, 24);
        CU_ASSERT(clr_is_object_class(&memory.clr, word));
    }
    const uintptr_t wild[] = {0, 8, (uintptr_t)end - 8, (uintptr_t)end, UINTPTR_MAX - 7};
    for (size_t i = 0; i < sizeof wild / sizeof *wild; i++)
        CU_ASSERT(!clr_is_object_class(&memory.clr, wild[i]));
    own_memory_close(&toy.memory);
    munmap(mapping, MAPPED);
}

CU_TestInfo clr_object_ranges_tests[] = {
    {"contexts are cut out at the start, middle and end of a region",
     contexts_are_cut_out_at_the_start_middle_and_end_of_a_region},
    {"a current region that its record calls empty is added",
     a_current_region_that_its_record_calls_empty_is_added},
    {"a context that cannot be right is refused", a_context_that_cannot_be_right_is_refused},
    {"damaged records are refused", damaged_records_are_refused},
    {"the GC is at rest only when both its words say so",
     the_gc_is_at_rest_only_when_both_its_words_say_so},
    {"only a class passes for one, and no word faults",
     only_a_class_passes_for_one_and_no_word_faults},
    CU_TEST_INFO_NULL,
};
