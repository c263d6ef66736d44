/* What counts as garbage for `report`, `inspect` and `check`. */
#include <stdio.h>
#include <string.h>

#include "analysis/budget.h"
#include "analysis/reach.h"
#include "analysis/waste.h"
#include "base/array.h"
#include "toy_heap.h"

/* So many orders of 100 bytes, by what holds them. */
struct orders {
    int in_static, on_stack, dead;
};

static void draw_orders(struct toy *toy, struct orders orders)
{
    uint32_t kept = toy_root(toy, ROOT_STATIC, "A.Kept", toy_object(toy, "Order[]", 8));
    uint32_t local = toy_stack_word(toy, "thread 1", toy_object(toy, "Order[]", 8));
    for (int i = 0; i < orders.in_static; i++)
        toy_stack_word(toy, "thread 2", toy_child(toy, kept, FIRST_ELEMENT + i, "Order", 100));
    for (int i = 0; i < orders.on_stack; i++)
        toy_child(toy, local, FIRST_ELEMENT + i, "Order", 100);
    for (int i = 0; i < orders.dead; i++)
        toy_object(toy, "Order", 100);
}

static void garbage_is_added_up_by_class(void)
{
    struct toy toy = toy_begin();
    draw_orders(&toy, (struct orders){2, 3, 5});
    uint32_t literal = toy_object(&toy, "Order", 100);
    toy.objects[literal - 1].space = SPACE_FROZEN;
    uint32_t order = toy.objects[literal - 1].class_id, array = toy.objects[0].class_id;
    struct snapshot snapshot = toy_store(&toy, true);
    struct class_garbage *garbage;
    MUST(reach_garbage_by_class(toy.store, &snapshot, 3, &garbage, &fixture_error));
    CU_ASSERT(garbage[order].count == 5 && garbage[order].bytes == 500 && !garbage[array].count);
    free(garbage);
    toy_end(&toy);
}

enum verdict { HOLDS, NO_VERDICT, BREACH };
enum kind_of_snapshot { ROOTED, CENSUS };

struct trial {
    const char *title;
    enum kind_of_snapshot snapshots;
    enum budget_kind kind;
    int64_t limit;
    struct orders before, after;
    enum verdict verdict;
};

static enum verdict judge(const struct trial *trial)
{
    struct toy toy = toy_begin();
    struct snapshot snapshots[2];
    struct leak_input inputs[2];
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        draw_orders(&toy, i ? trial->after : trial->before);
        snapshots[i] = toy_store(&toy, trial->snapshots == ROOTED);
        snapshots[i].is_full = trial->snapshots == ROOTED;
        strcpy(snapshots[i].method, "suspend");
        inputs[i] = (struct leak_input){.store = toy.store, .snapshot = &snapshots[i]};
    }
    struct budget budget = {.kind = trial->kind, .limit = trial->limit};
    if (trial->kind != BUDGET_LEAKS) {
        budget.glob = strdup("Order");
        budget.classes = (struct class_glob){.typed = budget.glob, .is_known = true};
    }
    struct budget_scope scope = {.inputs = inputs, .count = 2, .starts_warm = true};
    bool has_verdict = budget_judge(&budget, &scope, &fixture_error);
    CU_ASSERT(has_verdict || strstr(fixture_error.message, "may still hold garbage"));
    enum verdict verdict = !has_verdict ? NO_VERDICT : budget.is_breached ? BREACH : HOLDS;
    budget_free(&budget);
    toy_end(&toy);
    return verdict;
}

static void budgets_are_judged_by_what_is_surely_alive(void)
{
    static const struct trial trials[] = {
        {"stack and garbage", ROOTED, BUDGET_COUNT, 2, {0}, {2, 9, 9}, HOLDS},
        {"a static, with words into it", ROOTED, BUDGET_COUNT, 1, {0}, {2, 0, 0}, BREACH},
        {"the stack grows", ROOTED, BUDGET_GROWTH, 0, {1, 0, 0}, {1, 9, 9}, HOLDS},
        {"a static grows beside a large local",
         ROOTED,
         BUDGET_GROWTH,
         100,
         {1, 9, 9},
         {3, 9, 0},
         BREACH},
        {"a local may have moved to a static",
         ROOTED,
         BUDGET_GROWTH,
         100,
         {0, 9, 0},
         {9, 0, 0},
         NO_VERDICT},
        {"a census within its limit", CENSUS, BUDGET_BYTES, 600, {0}, {1, 2, 3}, HOLDS},
        {"a census over its limit", CENSUS, BUDGET_COUNT, 5, {0}, {1, 2, 3}, NO_VERDICT},
        {"little was allocated", CENSUS, BUDGET_GROWTH, 200, {9, 0, 9}, {10, 0, 10}, HOLDS},
        {"much was allocated", CENSUS, BUDGET_GROWTH, 199, {9, 0, 9}, {10, 0, 10}, NO_VERDICT},
        {"a collection hides growth", CENSUS, BUDGET_GROWTH, 200, {0, 0, 9}, {8, 0, 0}, NO_VERDICT},
        {"all that is left fits", CENSUS, BUDGET_GROWTH, 800, {0, 0, 9}, {8, 0, 0}, HOLDS},
        {"too little for a leak", CENSUS, BUDGET_LEAKS, 101, {9, 0, 0}, {10, 0, 0}, HOLDS},
        {"enough for a leak", CENSUS, BUDGET_LEAKS, 100, {9, 0, 0}, {10, 0, 0}, NO_VERDICT},
        {"a collection hides a leak", CENSUS, BUDGET_LEAKS, 100, {0, 0, 9}, {8, 0, 0}, NO_VERDICT},
    };
    for (size_t i = 0; i < COUNT_OF(trials); i++) {
        enum verdict verdict = judge(&trials[i]);
        if (verdict != trials[i].verdict)
            printf("\nwrong verdict: %s\n", trials[i].title);
        CU_ASSERT_EQUAL(verdict, trials[i].verdict);
    }
}

static struct waste_report inspect(struct toy *toy)
{
    struct waste_report report;
    struct heap *heap = toy_open(toy, true);
    MUST(waste_find(heap, 0, SIZE_MAX, &report, &fixture_error));
    heap_close(heap);
    toy_end(toy);
    return report;
}

static uint32_t pin(struct toy *toy, uint64_t size, uint8_t generation, enum heap_space space)
{
    uint32_t id = toy_root(toy, ROOT_PINNED, NULL, toy_object(toy, "Buffer", size));
    toy->objects[id - 1].generation = generation;
    toy->objects[id - 1].space = (uint8_t)space;
    return id;
}

static void only_pins_in_the_moving_heap_are_reported(void)
{
    struct toy toy = toy_begin();
    toy_root(&toy, ROOT_PINNED, "again", pin(&toy, 100, 0, SPACE_SMALL));
    pin(&toy, 200, 0, SPACE_SMALL);
    pin(&toy, 50, 2, SPACE_SMALL);
    pin(&toy, 1000, 2, SPACE_PINNED);
    pin(&toy, 100000, 2, SPACE_LARGE);
    toy_root(&toy, ROOT_STRONG, NULL, toy_object(&toy, "Buffer", 7));
    struct waste_report report = inspect(&toy);
    const struct waste_list *list = &report.lists[WASTE_PINNING];
    REQUIRE(list->bytes == 350 && list->count == 2);
    CU_ASSERT(list->items[0].count == 2 && list->items[0].generation == 0);
    CU_ASSERT(list->items[1].bytes == 50 && list->items[1].generation == 2);
    waste_report_free(&report);
}

static void a_backlog_leaves_out_what_a_stack_shares(void)
{
    struct toy toy = toy_begin();
    uint32_t queued = toy_root(&toy, ROOT_FINALIZER_QUEUE, NULL, toy_object(&toy, "File", 1));
    toy_child(&toy, toy_stack_word(&toy, "thread 1", queued), LEFT, "Buffer", 10);
    uint32_t host = toy_stack_word(&toy, "thread 1", toy_child(&toy, queued, RIGHT, "Host", 100));
    toy_child(&toy, host, ITEMS, "Cache", 1000);
    struct waste_report report = inspect(&toy);
    CU_ASSERT_EQUAL(report.lists[WASTE_FINALIZER_BACKLOG].bytes, 11);
    waste_report_free(&report);
}

static void gaps_before_garbage_count_only_below_a_survivor(void)
{
    enum { SIZE = 100000, GAP = 8000, COUNT = 5, SURVIVOR = 3 };
    struct toy toy = toy_begin();
    for (uint64_t i = 0; i < COUNT; i++) {
        toy_object(&toy, "Blob", SIZE);
        toy.objects[i].space = SPACE_LARGE;
        toy.objects[i].address = 0x10000020 + i * (SIZE + GAP);
    }
    toy_root(&toy, ROOT_STATIC, "A.Blob", SURVIVOR);
    struct waste_report report = inspect(&toy);
    const struct waste_list *list = &report.lists[WASTE_LARGE_OBJECT_GAPS];
    REQUIRE(list->count == 1);
    CU_ASSERT(list->bytes == 2 * (uint64_t)GAP && path_end(&list->items[0].path) == SURVIVOR);
    waste_report_free(&report);
}

CU_TestInfo reach_tests[] = {
    {"garbage is added up by class", garbage_is_added_up_by_class},
    {"budgets are judged by what is surely alive", budgets_are_judged_by_what_is_surely_alive},
    {"only pins in the moving heap are reported", only_pins_in_the_moving_heap_are_reported},
    {"a finalizer backlog leaves out what a stack shares",
     a_backlog_leaves_out_what_a_stack_shares},
    {"gaps before garbage count only below a survivor",
     gaps_before_garbage_count_only_below_a_survivor},
    CU_TEST_INFO_NULL,
};
