/* The rules by which growth is charged to holders, each on a heap drawn for it. */
#include <string.h>

#include "analysis/leaks.h"
#include "report/leak_advice.h"
#include "toy_heap.h"

enum { ROUNDS = 4, STEP = 50, ITEM_SIZE = 1000, ADDED = (ROUNDS - 1) * STEP };

#define HOUR_NS (INT64_C(3600) * 1000000000)

struct series {
    struct toy toy;
    struct snapshot snapshots[ROUNDS];
    struct leak_input inputs[ROUNDS];
    struct leak_report report;
};

/* `draw` gets how many items there are by then. The snapshots are an hour apart. */
static void draw_series(struct series *series, void (*draw)(struct toy *toy, int count))
{
    series->toy = toy_begin();
    for (int round = 0; round < ROUNDS; round++) {
        draw(&series->toy, (round + 1) * STEP);
        series->snapshots[round] = toy_store(&series->toy, true);
        series->inputs[round] =
            (struct leak_input){series->toy.store, &series->snapshots[round], round * HOUR_NS};
    }
}

static const struct leak_list *find(struct series *series)
{
    MUST(leaks_find(series->inputs, ROUNDS, LEAKS_DEFAULT_MIN_GROWTH, SIZE_MAX, &series->report,
                    &fixture_error));
    return &series->report.suspects;
}

static void end_series(struct series *series)
{
    leak_report_free(&series->report);
    toy_end(&series->toy);
}

static bool is_leak(const struct leak_suspect *suspect, const char *field, const char *class)
{
    return strcmp(holder_name_field(&suspect->holder).text, field) == 0 &&
           strcmp(suspect->class, class) == 0 && suspect->growth_count == ADDED;
}

static uint32_t add_singleton(struct toy *toy, const char *class)
{
    return toy_root(toy, ROOT_STRONG, NULL, toy_object(toy, class, 48));
}

static uint32_t add_array(struct toy *toy, uint32_t owner, int64_t slot)
{
    return toy_child(toy, owner, slot, "System.Object[]", 64);
}

static void fill(struct toy *toy, uint32_t array, const char *class, int count)
{
    for (int i = 0; i < count; i++)
        toy_child(toy, array, FIRST_ELEMENT + i, class, ITEM_SIZE);
}

static void draw_moving_root(struct toy *toy, int count)
{
    uint32_t history = toy_object(toy, "History", 48);
    uint32_t timer = toy_child(toy, toy_object(toy, "System.Object[]", 64), FIRST_ELEMENT,
                               "System.Threading.Timer", 32);
    toy_root(toy, ROOT_STATIC, count % (2 * STEP) ? "System.A.timers" : "System.B.timers", timer);
    toy_ref(toy, timer, NEXT, history);
    fill(toy, add_array(toy, history, ITEMS), "Order", count);
}

static void a_holder_outlasts_its_root_path(void)
{
    struct series series;
    draw_series(&series, draw_moving_root);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "History.items", "Order"));
    end_series(&series);
}

static void draw_bystander(struct toy *toy, int count)
{
    uint32_t bystander = add_singleton(toy, "Bystander");
    uint32_t head = toy_child(
        toy,
        toy_root(toy, ROOT_STATIC, "System.Timers.all", toy_object(toy, "System.Object[]", 64)),
        FIRST_ELEMENT, "System.Threading.Queue", 32);
    for (uint32_t i = 0, previous = head; i <= (uint32_t)count; i++) {
        uint32_t node = toy_child(toy, previous, NEXT, "System.Threading.Node", 48);
        toy_ref(toy, node, RIGHT, head);
        if (i == 1)
            toy_ref(toy, bystander, NEXT, node);
        else
            toy_child(toy, node, ITEMS, "Poller", ITEM_SIZE);
        previous = node;
    }
}

static void a_list_is_its_heads_and_no_bystanders(void)
{
    struct series series;
    draw_series(&series, draw_bystander);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "System.Timers.all", "Poller"));
    end_series(&series);
}

static void draw_two_tables(struct toy *toy, int count)
{
    uint32_t sessions = add_singleton(toy, "Sessions");
    uint32_t by_id = add_array(toy, sessions, LEFT), by_name = add_array(toy, sessions, RIGHT);
    for (int i = 0; i < count; i++) {
        uint32_t session = toy_child(toy, by_id, FIRST_ELEMENT + i, "Session", ITEM_SIZE);
        uint32_t entry =
            toy_child(toy, by_name, FIRST_ELEMENT + i, "System.Collections.Entry", ITEM_SIZE / 2);
        toy_ref(toy, entry, ITEMS, session);
    }
}

static void two_tables_of_the_same_items_are_one_leak(void)
{
    struct series series;
    draw_series(&series, draw_two_tables);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "Sessions.left", "Session"));
    CU_ASSERT_STRING_EQUAL(holder_name_field(&suspects->items[0].also).text, "Sessions.right");
    CU_ASSERT_EQUAL(suspects->items[0].growth_bytes, ADDED * (ITEM_SIZE + ITEM_SIZE / 2));
    end_series(&series);
}

static void draw_shared_orders(struct toy *toy, int count)
{
    uint32_t orders = add_array(toy, add_singleton(toy, "History"), ITEMS);
    uint32_t entries = add_array(toy, add_singleton(toy, "Audit"), ITEMS);
    for (int i = 0; i < count; i++)
        toy_ref(toy, toy_child(toy, entries, FIRST_ELEMENT + i, "Entry", ITEM_SIZE / 2), NEXT,
                toy_child(toy, orders, FIRST_ELEMENT + i, "Order", ITEM_SIZE));
}

static void leaks_that_mention_the_same_order_stay_apart(void)
{
    struct series series;
    draw_series(&series, draw_shared_orders);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 2);
    CU_ASSERT(is_leak(&suspects->items[0], "History.items", "Order"));
    CU_ASSERT(is_leak(&suspects->items[1], "Audit.items", "Entry"));
    end_series(&series);
}

static void draw_both_ends(struct toy *toy, int count)
{
    uint32_t owner = add_singleton(toy, "Journal");
    uint32_t page = toy_child(toy, owner, LEFT, "Page", ITEM_SIZE);
    for (int i = 1; i < count; i++) {
        uint32_t next = toy_child(toy, page, RIGHT, "Page", ITEM_SIZE);
        toy_ref(toy, next, LEFT, page);
        page = next;
    }
    toy_ref(toy, owner, RIGHT, page);
}

static void a_list_that_is_entered_from_both_ends_is_one_leak(void)
{
    struct series series;
    draw_series(&series, draw_both_ends);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(suspects->items[0].growth_count == ADDED && suspects->items[0].is_chain);
    end_series(&series);
}

static void draw_two_caches(struct toy *toy, int count)
{
    static const char *const users[] = {"Prices", "Quotes", "Rates"};
    for (int i = 0; i < 3; i++) {
        uint32_t cache =
            toy_child(toy, add_singleton(toy, users[i]), NEXT, "Microsoft.Caching.Cache", 48);
        fill(toy, add_array(toy, cache, ITEMS), "Value", i == 1 ? STEP : count);
    }
}

static void instances_of_a_librarys_class_are_told_apart_by_their_users(void)
{
    struct series series;
    draw_series(&series, draw_two_caches);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 2);
    for (size_t i = 0; i < 2; i++)
        CU_ASSERT(is_leak(&suspects->items[i], "Microsoft.Caching.Cache.items", "Value"));
    CU_ASSERT_STRING_EQUAL(holder_name_field(&suspects->items[0].via).text, "Prices.next");
    CU_ASSERT_STRING_EQUAL(holder_name_field(&suspects->items[1].via).text, "Rates.next");
    end_series(&series);
}

/* There are ever more scopes, so their class is no owner. */
static void draw_holder_among_others(struct toy *toy, int count)
{
    uint32_t scope = toy_child(toy, add_singleton(toy, "Host"), NEXT, "Scope", 48);
    fill(toy, add_array(toy, scope, ITEMS), "Mailer", count);
    for (int i = 0; i < count / STEP; i++)
        toy_root(toy, ROOT_STACK, "Serve", toy_object(toy, "Scope", 48));
}

static void the_field_can_be_of_a_class_that_rises_elsewhere(void)
{
    struct series series;
    draw_series(&series, draw_holder_among_others);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "Scope.items", "Mailer"));
    end_series(&series);
}

static void the_nearer_limit_is_forecast(void)
{
    struct series series;
    draw_series(&series, draw_moving_root);
    struct snapshot *last = &series.snapshots[ROUNDS - 1];
    int64_t hourly = STEP * ITEM_SIZE;
    last->working_set_bytes = 1 << 30;
    last->memory_limit_bytes = last->working_set_bytes + 10 * hourly;
    last->gc_limit_bytes = last->memory_limit_bytes;
    CU_ASSERT_EQUAL(find(&series)->items[0].bytes_per_hour, hourly);
    struct leak_forecast forecast = series.report.forecast;
    CU_ASSERT(!forecast.is_gc_limit && forecast.left_ns == 10 * HOUR_NS);

    last->gc_limit_bytes = series.report.reachable.after + 3 * hourly;
    leak_report_free(&series.report);
    find(&series);
    forecast = series.report.forecast;
    CU_ASSERT(forecast.is_gc_limit && forecast.left_ns == 3 * HOUR_NS);
    end_series(&series);
}

static void draw_release_at_the_end(struct toy *toy, int count)
{
    draw_moving_root(toy, count == ROUNDS * STEP ? 0 : count);
}

static void a_leak_that_is_let_go_at_exit_is_found(void)
{
    struct series series;
    draw_series(&series, draw_release_at_the_end);
    CU_ASSERT_EQUAL(find(&series)->count, 0);
    leak_report_free(&series.report);
    strcpy(series.snapshots[ROUNDS - 1].trigger, "exit");
    CU_ASSERT(find(&series)->count == 1 && series.report.compared_count == ROUNDS - 1);
    end_series(&series);
}

/* A stale word points at a dead cursor, which is nearer to the orders than their true holder. */
static void draw_stale_owner(struct toy *toy, int count, enum root_kind kind)
{
    uint32_t list = toy_root(toy, kind, NULL, toy_object(toy, "System.Collections.List", 32));
    uint32_t orders = add_array(toy, list, ITEMS);
    fill(toy, orders, "Order", count);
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
    struct series series;
    draw_series(&series, draw_stale_owner_and_handle);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(suspects->items[0].holder.form == NAME_ROOT && !suspects->items[0].is_conservative);
    CU_ASSERT_STRING_EQUAL(suspects->items[0].path.root_kind, root_kind_name(ROOT_STRONG));
    end_series(&series);

    draw_series(&series, draw_stale_owner_and_finalizers);
    REQUIRE(find(&series)->count == 1);
    CU_ASSERT(suspects->items[0].is_finalizer_queue && !suspects->items[0].is_conservative);
    end_series(&series);
}

static void draw_local_service(struct toy *toy, int count)
{
    uint32_t service = toy_stack_word(toy, "Main on thread 7", toy_object(toy, "Service", 48));
    fill(toy, add_array(toy, service, LEFT), "Mail", 3 * count);
    fill(toy, add_array(toy, service, RIGHT), "Job", 2 * count);
    draw_moving_root(toy, count);
    fill(toy, add_array(toy, toy_object(toy, "History", 48), ITEMS), "Garbage", count);
}

static void conservative_suspects_are_marked_and_can_be_dropped(void)
{
    struct series series;
    draw_series(&series, draw_local_service);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 3);
    const struct leak_suspect *items = suspects->items;
    CU_ASSERT(is_leak(&items[0], "History.items", "Order") && !items[0].is_conservative);
    CU_ASSERT_EQUAL(items[0].growth_bytes, ADDED * ITEM_SIZE);
    CU_ASSERT_STRING_EQUAL(holder_name_field(&items[1].holder).text, "Service.left");
    CU_ASSERT(items[1].is_conservative && items[2].is_conservative);
    CU_ASSERT_PTR_NOT_NULL(strstr(leak_advice(&series.report, &items[1]).text, "conservative root"));
    leak_report_drop_conservative(&series.report);
    CU_ASSERT(suspects->count == 1 && suspects->left_out == 0);
    leak_report_free(&series.report);

    MUST(leaks_find(series.inputs, ROUNDS, LEAKS_DEFAULT_MIN_GROWTH, 1, &series.report, &fixture_error));
    leak_report_drop_conservative(&series.report);
    CU_ASSERT(suspects->count == 1 && suspects->left_out == 0);
    end_series(&series);
}

/* Stale words keep ever more dead histories, and in the first snapshot a large one. */
static void draw_dead_histories(struct toy *toy, int count)
{
    uint32_t history = add_singleton(toy, "History");
    fill(toy, add_array(toy, history, LEFT), "Order", count);
    fill(toy, add_array(toy, history, RIGHT), "Refund", count / 2);
    for (int i = 0; i < count / STEP; i++) {
        uint32_t dead = toy_stack_word(toy, "thread 7", toy_object(toy, "History", 48));
        fill(toy, add_array(toy, dead, LEFT), "Order", count == STEP ? 10 * STEP : 0);
    }
}

static void stale_words_do_not_blur_a_precise_holder(void)
{
    struct series series;
    draw_series(&series, draw_dead_histories);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 2);
    CU_ASSERT(is_leak(&suspects->items[0], "History.left", "Order"));
    CU_ASSERT_EQUAL(suspects->conservative_count, 0);
    end_series(&series);
}

static void draw_local_of_either_kind(struct toy *toy, int count)
{
    uint32_t orders = toy_object(toy, "System.Object[]", 64);
    fill(toy, orders, "Order", count);
    if (count % (2 * STEP))
        toy_stack_word(toy, "Run on thread 7", orders);
    else
        toy_root(toy, ROOT_STACK, "Run", orders);
}

static void a_local_is_one_holder_in_snapshots_of_both_kinds(void)
{
    struct series series;
    draw_series(&series, draw_local_of_either_kind);
    const struct leak_list *suspects = find(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "", "Order") && !suspects->items[0].is_conservative);
    leak_report_free(&series.report);

    MUST(leaks_find(series.inputs, ROUNDS - 1, LEAKS_DEFAULT_MIN_GROWTH, 1, &series.report, &fixture_error));
    CU_ASSERT(suspects->count == 1 && suspects->conservative_count == 1);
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
    struct series series;
    draw_series(&series, draw_stuck_finalizer);
    CU_ASSERT_EQUAL(find(&series)->count, 1);
    CU_ASSERT_STRING_EQUAL(series.report.finalizing.text, "File.Finalize");
    end_series(&series);
}

CU_TestInfo holders_tests[] = {
    {"a holder outlasts its root path", a_holder_outlasts_its_root_path},
    {"a list is its head's, and no bystander's", a_list_is_its_heads_and_no_bystanders},
    {"two tables of the same items are one leak", two_tables_of_the_same_items_are_one_leak},
    {"leaks that mention the same order stay apart", leaks_that_mention_the_same_order_stay_apart},
    {"a list that is entered from both ends is one leak",
     a_list_that_is_entered_from_both_ends_is_one_leak},
    {"instances of a library's class are told apart by their users",
     instances_of_a_librarys_class_are_told_apart_by_their_users},
    {"the field can be of a class that rises elsewhere",
     the_field_can_be_of_a_class_that_rises_elsewhere},
    {"the nearer limit is forecast", the_nearer_limit_is_forecast},
    {"a leak that is let go at exit is found", a_leak_that_is_let_go_at_exit_is_found},
    {"any precise root comes before a conservative one", any_precise_root_comes_before_a_conservative_one},
    {"conservative suspects are marked, and can be dropped", conservative_suspects_are_marked_and_can_be_dropped},
    {"stale words do not blur a precise holder", stale_words_do_not_blur_a_precise_holder},
    {"a local is one holder in snapshots of both kinds", a_local_is_one_holder_in_snapshots_of_both_kinds},
    {"a conservative root names the stuck finalizer", a_conservative_root_names_the_stuck_finalizer},
    CU_TEST_INFO_NULL,
};
