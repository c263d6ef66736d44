/* Leaks in snapshots that have conservative roots, and garbage. */
#include <string.h>

#include "analysis/budget.h"
#include "report/leak_advice.h"
#include "toy_series.h"

/* A stale word points at a dead cursor, which is nearer to the orders than their true holder. */
static void draw_stale_owner(struct toy *toy, int count, enum root_kind kind)
{
    uint32_t list = toy_root(toy, kind, NULL, toy_object(toy, "System.Collections.List", 32));
    uint32_t orders = add_array(toy, list, ITEMS);
    fill_array(toy, orders, "Order", count);
    toy_ref(toy, toy_stack_word(toy, "thread 7", toy_object(toy, "Cursor", 48)), ITEMS, orders);
    toy_stack_word(toy, "thread 7", orders);
}

static void draw_stale_owner_and_handle(struct toy *toy, int count)
{
    draw_stale_owner(toy, count, ROOT_STRONG);
}

static void draw_stale_owner_and_finalizers(struct toy *toy, int count)
{
    draw_stale_owner(toy, count, ROOT_FINALIZER_QUEUE);
}

static void any_precise_root_comes_before_a_conservative_one(void)
{
    struct toy_series series;
    draw_series(&series, draw_stale_owner_and_handle);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(suspects->items[0].holder.form == NAME_ROOT && !suspects->items[0].is_conservative);
    CU_ASSERT_STRING_EQUAL(suspects->items[0].path.root_kind, root_kind_name(ROOT_STRONG));
    end_series(&series);

    draw_series(&series, draw_stale_owner_and_finalizers);
    REQUIRE(find_suspects(&series)->count == 1);
    CU_ASSERT(suspects->items[0].is_finalizer_queue && !suspects->items[0].is_conservative);
    end_series(&series);
}

static void draw_local_service(struct toy *toy, int count)
{
    uint32_t service = toy_stack_word(toy, "Main on thread 7", toy_object(toy, "Service", 48));
    fill_array(toy, add_array(toy, service, LEFT), "Mail", 3 * count);
    fill_array(toy, add_array(toy, service, RIGHT), "Job", 2 * count);
    fill_array(toy, add_array(toy, add_singleton(toy, "History"), ITEMS), "Order", count);
    fill_array(toy, add_array(toy, toy_object(toy, "History", 48), ITEMS), "Garbage", count);
}

static void conservative_suspects_are_marked_and_can_be_dropped(void)
{
    struct toy_series series;
    draw_series(&series, draw_local_service);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 3);
    const struct leak_suspect *items = suspects->items;
    CU_ASSERT(is_leak(&items[0], "History.items", "Order") && !items[0].is_conservative);
    CU_ASSERT_EQUAL(items[0].growth_bytes, ADDED * ITEM_SIZE);
    CU_ASSERT_STRING_EQUAL(holder_name_field(&items[1].holder).text, "Service.left");
    CU_ASSERT(items[1].is_conservative && items[2].is_conservative);
    CU_ASSERT_PTR_NOT_NULL(
        strstr(leak_advice(&series.report, &items[1]).text, "conservative root"));
    leak_report_drop_conservative(&series.report);
    CU_ASSERT(suspects->count == 1 && suspects->left_out == 0);
    leak_report_free(&series.report);

    MUST(leaks_find(series.inputs, ROUNDS, LEAKS_DEFAULT_MIN_GROWTH, 1, &series.report,
                    &fixture_error));
    leak_report_drop_conservative(&series.report);
    CU_ASSERT(suspects->count == 1 && suspects->left_out == 0);
    end_series(&series);
}

/* Stale words keep ever more dead histories, and in the first snapshot a large one. */
static void draw_dead_histories(struct toy *toy, int count)
{
    uint32_t history = add_singleton(toy, "History");
    fill_array(toy, add_array(toy, history, LEFT), "Order", count);
    fill_array(toy, add_array(toy, history, RIGHT), "Refund", count / 2);
    for (int i = 0; i < count / STEP; i++) {
        uint32_t dead = toy_stack_word(toy, "thread 7", toy_object(toy, "History", 48));
        fill_array(toy, add_array(toy, dead, LEFT), "Order", count == STEP ? 10 * STEP : 0);
    }
}

static void stale_words_do_not_blur_a_precise_holder(void)
{
    struct toy_series series;
    draw_series(&series, draw_dead_histories);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 2);
    CU_ASSERT(is_leak(&suspects->items[0], "History.left", "Order"));
    CU_ASSERT_EQUAL(suspects->conservative_count, 0);
    end_series(&series);
}

static void draw_local_of_either_kind(struct toy *toy, int count)
{
    uint32_t orders = toy_object(toy, "System.Object[]", 64);
    fill_array(toy, orders, "Order", count);
    if (count % (2 * STEP))
        toy_stack_word(toy, "Run on thread 7", orders);
    else
        toy_root(toy, ROOT_STACK, "Run", orders);
}

static void a_local_is_one_holder_in_snapshots_of_both_kinds(void)
{
    struct toy_series series;
    draw_series(&series, draw_local_of_either_kind);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "", "Order") && !suspects->items[0].is_conservative);
    leak_report_free(&series.report);

    MUST(leaks_find(series.inputs, ROUNDS - 1, LEAKS_DEFAULT_MIN_GROWTH, 1, &series.report,
                    &fixture_error));
    CU_ASSERT(suspects->count == 1 && suspects->conservative_count == 1);
    end_series(&series);
}

static void draw_local_that_ends(struct toy *toy, int count)
{
    uint32_t orders = toy_stack_word(toy, "thread 7", toy_object(toy, "System.Object[]", 64));
    fill_array(toy, orders, "Order", count == ROUNDS * STEP ? 0 : count);
}

static void check_passes_a_conservative_suspect_that_ends_at_exit(void)
{
    struct toy_series series;
    draw_series(&series, draw_local_that_ends);
    strcpy(series.snapshots[ROUNDS - 1].trigger, "exit");
    CU_ASSERT_EQUAL(find_suspects(&series)->conservative_count, 1);
    struct budget budget = {.kind = BUDGET_LEAKS, .limit = LEAKS_DEFAULT_MIN_GROWTH};
    MUST(budget_judge(&budget, &(struct budget_scope){.inputs = series.inputs, .count = ROUNDS},
                      &fixture_error));
    CU_ASSERT(!budget.is_breached && budget.measured == 0);
    budget_free(&budget);
    end_series(&series);
}

static void draw_stuck_finalizer(struct toy *toy, int count)
{
    toy_stack_word(toy, "File.Finalize on thread 9 (.NET Finalizer)", toy_object(toy, "File", 48));
    for (int i = 0; i < count; i++)
        toy_root(toy, ROOT_FINALIZER_QUEUE, NULL, toy_object(toy, "File", ITEM_SIZE));
}

static void a_conservative_root_names_the_stuck_finalizer(void)
{
    struct toy_series series;
    draw_series(&series, draw_stuck_finalizer);
    CU_ASSERT_EQUAL(find_suspects(&series)->count, 1);
    CU_ASSERT_STRING_EQUAL(series.report.finalizing.text, "File.Finalize");
    end_series(&series);
}

CU_TestInfo conservative_holders_tests[] = {
    {"any precise root comes before a conservative one",
     any_precise_root_comes_before_a_conservative_one},
    {"conservative suspects are marked, and can be dropped",
     conservative_suspects_are_marked_and_can_be_dropped},
    {"stale words do not blur a precise holder", stale_words_do_not_blur_a_precise_holder},
    {"a local is one holder in snapshots of both kinds",
     a_local_is_one_holder_in_snapshots_of_both_kinds},
    {"a conservative root names the stuck finalizer",
     a_conservative_root_names_the_stuck_finalizer},
    {"check passes a conservative suspect that ends at exit",
     check_passes_a_conservative_suspect_that_ends_at_exit},
    CU_TEST_INFO_NULL,
};
