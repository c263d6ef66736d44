/* The rules by which growth is charged to holders, each on a heap drawn for it. */
#include <string.h>

#include "analysis/leaks.h"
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
    CU_TEST_INFO_NULL,
};
