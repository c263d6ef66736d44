/* The narrow forms in which `leaks` holds a snapshot, against the plain ones of analysis/heap.h. */
#include <string.h>

#include "analysis/holders/standing.h"
#include "toy_series.h"

enum { OBJECT_COUNT = 3000, FAR_SLOT = 250 };

static uint32_t below(uint64_t *seed, uint32_t limit)
{
    return (uint32_t)(seeded_random(seed) % limit);
}

/* Has long runs of objects that are alike and have no references, and all that is too large for a
 * column: sizes, slots, and the references of a block. */
static struct heap *open_uneven_heap(struct toy *toy, uint64_t seed)
{
    for (uint32_t id = 1; id <= OBJECT_COUNT; id++) {
        if (id / 300 % 2) {
            toy_object(toy, "Leaf", 24);
            continue;
        }
        bool is_array = below(&seed, 40) == 0;
        toy_object(toy, is_array ? "Node[]" : "Node",
                   below(&seed, 8) ? 32 : (UINT64_C(1) << below(&seed, 40)) - below(&seed, 2));
        int64_t first = is_array ? FIRST_ELEMENT : below(&seed, 4) ? SLOT_LOADER : FAR_SLOT;
        for (uint32_t i = 0, count = below(&seed, is_array ? 300 : 6); i < count; i++)
            toy_ref(toy, id, first + i, below(&seed, 4) ? 300 : 1 + below(&seed, OBJECT_COUNT));
    }
    for (int i = 0; i < 200; i++) {
        uint32_t id = 1 + below(&seed, OBJECT_COUNT);
        if (i % 4)
            toy_root(toy, below(&seed, ROOT_KIND_COUNT), "Root", id);
        else
            toy_stack_word(toy, "Root", id);
    }
    return toy_open(toy, true);
}

static void read_columns(const struct heap *heap, struct columns *columns)
{
    const bool wants_slots[] = {true, true, true, true};
    REQUIRE(class_catalog_limit(heap->catalog) == sizeof wants_slots);
    MUST(columns_read(heap, wants_slots, columns, &fixture_error));
}

static void columns_have_what_the_heap_and_its_graph_have(void)
{
    struct toy toy = toy_begin();
    struct heap *heap = open_uneven_heap(&toy, 1);
    struct columns columns;
    struct graph graph;
    read_columns(heap, &columns);
    MUST(graph_load(toy.store, &heap->snapshot, &graph, &fixture_error));
    CU_ASSERT(columns.sizes.count && columns.slots.count && columns.wide_count);
    for (uint32_t id = 1; id <= OBJECT_COUNT; id++) {
        struct ref_range refs = columns_refs(&columns, id);
        CU_ASSERT_EQUAL(columns_class_id(&columns, id), heap->class_ids[id]);
        CU_ASSERT_EQUAL(columns_size_of(&columns, id), heap_size_of(heap, id));
        REQUIRE(refs.at == graph.first_ref[id] && refs.end == graph.first_ref[id + 1]);
        for (; refs.at < refs.end; refs.at++) {
            CU_ASSERT_EQUAL(columns.targets[refs.at], graph.targets[refs.at]);
            CU_ASSERT_EQUAL(columns_slot(&columns, refs.at),
                            heap_slot_in_any_element(heap, id, graph.slots[refs.at]));
        }
    }
    graph_free(&graph);
    columns_free(&columns);
    heap_close(heap);
    toy_end(&toy);
}

static void objects_are_selected_and_added_up_by_class(void)
{
    struct toy toy = toy_begin();
    struct heap *heap = open_uneven_heap(&toy, 2);
    struct columns columns;
    read_columns(heap, &columns);
    const uint8_t flags[] = {0, 1, 2, 3};
    uint64_t sets[2][OBJECT_COUNT / 64 + 1] = {0};
    struct class_sum sums[sizeof flags] = {0}, expected[sizeof flags] = {0};
    columns_select(&columns, flags, (uint64_t *[]){sets[0], sets[1]}, 2);
    columns_sum(&columns, sets[1], sets[1], sums);
    for (uint32_t id = OBJECT_COUNT; id > 0; id--) {
        uint32_t class_id = heap->class_ids[id];
        CU_ASSERT_EQUAL(bits_get(sets[0], id) + 2 * bits_get(sets[1], id), flags[class_id]);
        struct class_sum *sum = &expected[class_id];
        if (flags[class_id] & 2)
            *sum = (struct class_sum){sum->bytes + heap_size_of(heap, id), sum->count + 1, id};
    }
    CU_ASSERT(memcmp(sums, expected, sizeof sums) == 0);
    columns_free(&columns);
    heap_close(heap);
    toy_end(&toy);
}

static void check_standing(const struct heap *heap, const struct columns *columns,
                           enum root_kind last_judged_kind)
{
    struct standing found, kept;
    struct packed_standing packed;
    MUST(standing_create(OBJECT_COUNT, &found, &fixture_error));
    MUST(standing_create(OBJECT_COUNT, &kept, &fixture_error));
    MUST(standing_add_reached(heap, columns, last_judged_kind, &found, &fixture_error));
    MUST(standing_pack(&found, OBJECT_COUNT, &packed, &fixture_error));
    standing_unpack(&packed, OBJECT_COUNT, &kept);
    for (uint32_t id = 1; id <= OBJECT_COUNT; id++) {
        const struct root *root = heap_root_of(heap, id);
        CU_ASSERT_EQUAL(bits_get(kept.alive, id), root && root->kind <= last_judged_kind);
        CU_ASSERT_EQUAL(bits_get(kept.conservative, id), root && root->is_conservative);
        CU_ASSERT_EQUAL(bits_get(kept.finalizing, id), root && root->kind == ROOT_FINALIZER_QUEUE);
    }
    standing_free(&found);
    standing_free(&kept);
    packed_standing_free(&packed);
}

static void an_objects_standing_is_that_of_its_path(void)
{
    struct toy toy = toy_begin();
    struct heap *heap = open_uneven_heap(&toy, 3);
    struct columns columns;
    read_columns(heap, &columns);
    check_standing(heap, &columns, ROOT_OTHER);
    check_standing(heap, &columns, ROOT_THREAD_STATIC);
    columns_free(&columns);
    heap_close(heap);
    toy_end(&toy);
}

static void an_array_that_is_set_aside_keeps_its_items(void)
{
    enum { COUNT = 1 << 20 };
    uint32_t *array = memory_large(COUNT, sizeof *array), wrong = 0;
    REQUIRE(array);
    for (uint32_t round = 0; round < 2; round++) {
        for (uint32_t i = 0; i < COUNT; i++)
            array[i] += i;
        array = memory_set_aside(array);
    }
    for (uint32_t i = 0; i < COUNT; i++)
        wrong += array[i] != 2 * i;
    CU_ASSERT_EQUAL(wrong, 0);
    memory_large_free(array);
}

/* "items" comes before "next" by name, although not by place. */
static void draw_two_fields_with_one_array(struct toy *toy, int count)
{
    uint32_t owner = add_singleton(toy, "Shop.History"), array = add_array(toy, owner, NEXT);
    toy_ref(toy, owner, ITEMS, array);
    fill_array(toy, array, "Shop.Order", count);
}

static void a_path_goes_through_the_field_that_is_named(void)
{
    struct toy_series series;
    draw_series(&series, draw_two_fields_with_one_array);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1 && suspects->items[0].path.step_count == 3);
    CU_ASSERT(is_leak(&suspects->items[0], "Shop.History.items", "Shop.Order"));
    CU_ASSERT_STRING_EQUAL(suspects->items[0].path.steps[1].field, "items");
    end_series(&series);
}

#define HUGE_SIZE (INT64_C(5) << 30)

/* The first snapshot has no objects at all. The classes' ids take 17 bits. */
static void draw_huge_items_among_many_classes(struct toy *toy, int count)
{
    if (count == STEP) {
        MUST(store_begin(toy->store, &fixture_error));
        for (uint32_t i = 0, id; i <= UINT16_MAX; i++)
            MUST(class_intern(toy->store,
                              &(struct class_name){.name = label_of("Unused%u", i).text}, &id,
                              &fixture_error));
        MUST(store_finish(toy->store, true, &fixture_error));
        return;
    }
    uint32_t array = toy_root(toy, ROOT_STATIC, "Shop.Images.All", toy_object(toy, "Image[]", 0));
    for (int i = 0; i < count - STEP; i++)
        toy_child(toy, array, FIRST_ELEMENT + i, "Shop.Image", HUGE_SIZE);
}

static void huge_objects_among_many_classes_keep_their_size(void)
{
    struct toy_series series;
    draw_series(&series, draw_huge_items_among_many_classes);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT_STRING_EQUAL(suspects->items[0].class, "Shop.Image");
    CU_ASSERT_EQUAL(suspects->items[0].growth_count, ADDED);
    CU_ASSERT_EQUAL(suspects->items[0].growth_bytes, ADDED * HUGE_SIZE);
    end_series(&series);
}

CU_TestInfo series_columns_tests[] = {
    {"columns have what the heap and its graph have",
     columns_have_what_the_heap_and_its_graph_have},
    {"objects are selected and added up by class", objects_are_selected_and_added_up_by_class},
    {"an object's standing is that of its path", an_objects_standing_is_that_of_its_path},
    {"an array that is set aside keeps its items", an_array_that_is_set_aside_keeps_its_items},
    {"a path goes through the field that is named", a_path_goes_through_the_field_that_is_named},
    {"huge objects among many classes keep their size",
     huge_objects_among_many_classes_keep_their_size},
    CU_TEST_INFO_NULL,
};
