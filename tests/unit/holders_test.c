/* The rules by which growth is charged to holders, each on a heap drawn for it. */
#include <string.h>

#include "base/array.h"
#include "report/leak_advice.h"
#include "toy_series.h"

static void draw_moving_root(struct toy *toy, int count)
{
    uint32_t history = toy_object(toy, "History", 48);
    uint32_t timer = toy_child(toy, toy_object(toy, "System.Object[]", 64), FIRST_ELEMENT,
                               "System.Threading.Timer", 32);
    toy_root(toy, ROOT_STATIC, count % (2 * STEP) ? "System.A.timers" : "System.B.timers", timer);
    toy_ref(toy, timer, NEXT, history);
    fill_array(toy, add_array(toy, history, ITEMS), "Order", count);
}

static void a_holder_outlasts_its_root_path(void)
{
    struct toy_series series;
    draw_series(&series, draw_moving_root);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "History.items", "Order"));
    end_series(&series);
}

/* Every other snapshot meets a report that is at work on a copy of the table. */
static void draw_passing_copy(struct toy *toy, int count)
{
    uint32_t table =
        toy_child(toy, add_singleton(toy, "History"), ITEMS, "System.Collections.Table", 32);
    uint32_t entries = add_array(toy, table, ITEMS);
    uint32_t copy = add_array(toy, add_singleton(toy, "Report+<Send>d__3"), ITEMS);
    for (int i = 0; i < count; i++) {
        uint32_t order = toy_child(toy, entries, FIRST_ELEMENT + i, "Order", ITEM_SIZE);
        if (count % (2 * STEP) == 0)
            toy_ref(toy, copy, FIRST_ELEMENT + i, order);
    }
}

static void a_copy_in_an_async_method_takes_no_items_from_a_field(void)
{
    struct toy_series series;
    draw_series(&series, draw_passing_copy);
    const struct leak_list *suspects = find_suspects(&series);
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
    struct toy_series series;
    draw_series(&series, draw_bystander);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "System.Timers.all", "Poller"));
    end_series(&series);
}

static uint32_t add_list_head(struct toy *toy, uint32_t array, int index, const char *class)
{
    return toy_child(toy, array, FIRST_ELEMENT + index, class, 32);
}

static uint32_t add_list_node(struct toy *toy, uint32_t head, uint32_t *last, const char *class)
{
    *last = toy_child(toy, *last ? *last : head, NEXT, class, 48);
    toy_ref(toy, *last, RIGHT, head);
    return *last;
}

/* Two lists lead to the same orders. At first the timers are in one queue, and later in two, which
 * halves the way to each. */
static void draw_lists_that_share(struct toy *toy, int count)
{
    uint32_t timers =
        toy_root(toy, ROOT_STATIC, "System.Timers.all", toy_object(toy, "System.Object[]", 64));
    uint32_t tokens =
        toy_root(toy, ROOT_STATIC, "System.Stop.all", toy_object(toy, "System.Object[]", 64));
    uint32_t queues[] = {add_list_head(toy, timers, 0, "System.Threading.Queue"),
                         add_list_head(toy, timers, 1, "System.Threading.Queue")};
    uint32_t token = add_list_head(toy, tokens, 0, "System.Threading.Token");
    uint32_t last_timers[2] = {0}, last_callback = 0;
    for (int i = 0; i < count; i++) {
        int queue = count == STEP ? 0 : i % 2;
        uint32_t timer =
            add_list_node(toy, queues[queue], &last_timers[queue], "System.Threading.Node");
        uint32_t callback = add_list_node(toy, token, &last_callback, "System.Threading.Callback");
        uint32_t order = toy_child(toy, toy_child(toy, timer, ITEMS, "Reservation", ITEM_SIZE),
                                   ITEMS, "Order", 8 * ITEM_SIZE);
        toy_ref(toy, toy_child(toy, callback, ITEMS, "Query", ITEM_SIZE), ITEMS, order);
    }
}

static void what_two_lists_share_stays_with_one(void)
{
    struct toy_series series;
    draw_series(&series, draw_lists_that_share);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 2);
    CU_ASSERT(is_leak(&suspects->items[0], "System.Stop.all", "Query"));
    CU_ASSERT(is_leak(&suspects->items[1], "System.Timers.all", "Reservation"));
    end_series(&series);
}

static void draw_recent_items(struct toy *toy, int count)
{
    uint32_t orders =
        toy_root(toy, ROOT_STATIC, "System.Pending.all", toy_object(toy, "System.Object[]", 64));
    uint32_t recent = add_array(toy, add_singleton(toy, "Sales"), ITEMS);
    for (int i = 0; i < count; i++) {
        uint32_t order = toy_child(toy, orders, FIRST_ELEMENT + i, "Order", ITEM_SIZE);
        uint32_t name = toy_child(toy, order, NEXT, "System.String", ITEM_SIZE);
        if (i >= count - count / 10)
            toy_ref(toy, recent, FIRST_ELEMENT + i, name);
    }
}

static void a_holder_of_a_few_parts_does_not_head_the_leak(void)
{
    struct toy_series series;
    draw_series(&series, draw_recent_items);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count >= 1);
    CU_ASSERT(is_leak(&suspects->items[0], "System.Pending.all", "Order"));
    end_series(&series);
}

static void draw_wait_in_flight(struct toy *toy, int count)
{
    uint32_t last =
        toy_child(toy, add_singleton(toy, "Gate"), ITEMS, "System.Threading.SemaphoreSlim", 32);
    for (int i = 0; i < count; i++) {
        uint32_t node =
            toy_child(toy, last, NEXT, "System.Threading.SemaphoreSlim+TaskNode", ITEM_SIZE);
        if (i)
            toy_ref(toy, node, LEFT, last);
        last = node;
    }
    toy_ref(toy, add_singleton(toy, "Clock"), NEXT, last);
}

static void a_semaphores_waiters_are_entered_from_it_alone(void)
{
    struct toy_series series;
    draw_series(&series, draw_wait_in_flight);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(
        is_leak(&suspects->items[0], "Gate.items", "System.Threading.SemaphoreSlim+TaskNode"));
    CU_ASSERT_EQUAL(suspects->items[0].also.form, NAME_NONE);
    end_series(&series);
}

/* Every other wait can be cancelled by a token that lives as long as the program. */
static void draw_waits_with_a_token(struct toy *toy, int count)
{
    uint32_t waiter =
        toy_child(toy, add_singleton(toy, "Gate"), ITEMS, "System.Threading.SemaphoreSlim", 32);
    uint32_t token =
        toy_root(toy, ROOT_STATIC, "App.Stop", toy_object(toy, "System.Threading.Token", 32));
    for (uint32_t i = 0, last_callback = 0; i < (uint32_t)count; i++) {
        waiter = toy_child(toy, waiter, NEXT, "System.Threading.SemaphoreSlim+TaskNode", 80);
        uint32_t promise = toy_child(toy, waiter, ITEMS, "System.Threading.Promise", 80);
        toy_child(toy, promise, ITEMS, "Job", ITEM_SIZE);
        if (i % 2 == 0)
            continue;
        uint32_t callback = add_list_node(toy, token, &last_callback, "System.Threading.Callback");
        toy_ref(toy, callback, ITEMS, promise);
        toy_ref(toy, promise, LEFT, callback);
    }
}

static void a_token_takes_no_waiters_from_a_semaphore(void)
{
    struct toy_series series;
    draw_series(&series, draw_waits_with_a_token);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "Gate.items", "Job"));
    CU_ASSERT_STRING_EQUAL(holder_name_field(&suspects->items[0].also).text, "App.Stop");
    end_series(&series);
}

/* In the second and the last snapshot the loop runs, and only its thread has the context. */
static void draw_busy_loop(struct toy *toy, int count)
{
    uint32_t task = add_singleton(toy, "Mailer+<Send>d__3");
    uint32_t thread = toy_root(toy, ROOT_THREAD_STATIC, "System.Threading.Thread.current",
                               toy_object(toy, "System.Threading.Thread", 64));
    uint32_t context = toy_child(toy, count % (2 * STEP) ? task : thread, NEXT,
                                 "System.Threading.ExecutionContext", 32);
    fill_array(toy, add_array(toy, context, ITEMS), "Property", count);
}

static void a_context_that_changes_hands_is_one_leak(void)
{
    struct toy_series series;
    draw_series(&series, draw_busy_loop);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "System.Threading.Thread.current", "Property"));
    CU_ASSERT_EQUAL(suspects->items[0].growth_bytes, ADDED * ITEM_SIZE);
    end_series(&series);
}

/* A request's context goes just as a leak of other objects begins. */
static void draw_passing_context(struct toy *toy, int count)
{
    uint32_t context =
        toy_child(toy, add_singleton(toy, "Server"), NEXT, "System.Threading.ExecutionContext", 32);
    fill_array(toy, add_array(toy, context, ITEMS), "Property", count == STEP ? STEP : 0);
    fill_array(toy, add_array(toy, add_singleton(toy, "History"), ITEMS), "Order", count - STEP);
}

static void a_context_that_ends_takes_nothing_from_a_leak(void)
{
    struct toy_series series;
    draw_series(&series, draw_passing_context);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "History.items", "Order"));
    CU_ASSERT_EQUAL(suspects->items[0].growth_bytes, ADDED * ITEM_SIZE);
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
    struct toy_series series;
    draw_series(&series, draw_two_tables);
    const struct leak_list *suspects = find_suspects(&series);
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
    struct toy_series series;
    draw_series(&series, draw_shared_orders);
    const struct leak_list *suspects = find_suspects(&series);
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
    struct toy_series series;
    draw_series(&series, draw_both_ends);
    const struct leak_list *suspects = find_suspects(&series);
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
        fill_array(toy, add_array(toy, cache, ITEMS), "Value", i == 1 ? STEP : count);
    }
}

static void instances_of_a_librarys_class_are_told_apart_by_their_users(void)
{
    struct toy_series series;
    draw_series(&series, draw_two_caches);
    const struct leak_list *suspects = find_suspects(&series);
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
    fill_array(toy, add_array(toy, scope, ITEMS), "Mailer", count);
    for (int i = 0; i < count / STEP; i++)
        toy_root(toy, ROOT_STACK, "Serve", toy_object(toy, "Scope", 48));
}

static void the_field_can_be_of_a_class_that_rises_elsewhere(void)
{
    struct toy_series series;
    draw_series(&series, draw_holder_among_others);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "Scope.items", "Mailer"));
    end_series(&series);
}

static void the_nearer_limit_is_forecast(void)
{
    struct toy_series series;
    draw_series(&series, draw_moving_root);
    struct snapshot *last = &series.snapshots[ROUNDS - 1];
    int64_t hourly = STEP * ITEM_SIZE;
    last->working_set_bytes = 1 << 30;
    last->memory_limit_bytes = last->working_set_bytes + 10 * hourly;
    last->gc_limit_bytes = last->memory_limit_bytes;
    CU_ASSERT_EQUAL(find_suspects(&series)->items[0].bytes_per_hour, hourly);
    struct leak_forecast forecast = series.report.forecast;
    CU_ASSERT(!forecast.is_gc_limit && forecast.left_ns == 10 * HOUR_NS);

    last->gc_limit_bytes = series.report.reachable.after + 3 * hourly;
    leak_report_free(&series.report);
    find_suspects(&series);
    forecast = series.report.forecast;
    CU_ASSERT(forecast.is_gc_limit && forecast.left_ns == 3 * HOUR_NS);
    end_series(&series);
}

static void draw_three_leaks(struct toy *toy, int count)
{
    fill_array(toy, add_array(toy, add_singleton(toy, "History"), ITEMS), "Order", 3 * count);
    fill_array(toy, add_array(toy, add_singleton(toy, "Outbox"), ITEMS), "Mail", 2 * count);
    fill_array(toy, add_array(toy, add_singleton(toy, "Sessions"), ITEMS), "Session", count);
}

static void suspects_that_are_not_listed_count_in_the_forecast(void)
{
    struct toy_series series;
    draw_series(&series, draw_three_leaks);
    struct snapshot *last = &series.snapshots[ROUNDS - 1];
    last->working_set_bytes = 1 << 30;
    last->memory_limit_bytes = last->working_set_bytes + INT64_C(10) * 6 * STEP * ITEM_SIZE;
    for (int by_class = 0; by_class < 2; by_class++) {
        for (int round = 0; by_class && round < ROUNDS; round++) {
            series.snapshots[round].is_full = false;
            series.snapshots[round].after_full_gc = true;
        }
        leak_report_free(&series.report);
        MUST(leaks_find(series.inputs, ROUNDS, LEAKS_DEFAULT_MIN_GROWTH, 1, &series.report,
                        &fixture_error));
        CU_ASSERT_EQUAL(series.report.evidence, by_class ? EVIDENCE_CLASSES : EVIDENCE_PATHS);
        CU_ASSERT_EQUAL(series.report.suspects.left_out, 2);
        CU_ASSERT_EQUAL(series.report.forecast.left_ns, 10 * HOUR_NS);
    }
    end_series(&series);
}

static void draw_release_at_the_end(struct toy *toy, int count)
{
    draw_moving_root(toy, count == ROUNDS * STEP ? 0 : count);
}

static void a_leak_that_is_let_go_at_exit_is_found(void)
{
    struct toy_series series;
    draw_series(&series, draw_release_at_the_end);
    CU_ASSERT_EQUAL(find_suspects(&series)->count, 0);
    leak_report_free(&series.report);
    strcpy(series.snapshots[ROUNDS - 1].trigger, "exit");
    CU_ASSERT(find_suspects(&series)->count == 1 && series.report.compared_count == ROUNDS - 1);
    end_series(&series);
}

/* `sample` keeps a few of both leaks' items. */
static void draw_sample_of_two_leaks(struct toy *toy, int count)
{
    uint32_t shop = add_singleton(toy, "Shop"), sample = add_array(toy, shop, ITEMS);
    uint32_t jobs = add_array(toy, shop, LEFT), mails = add_array(toy, shop, RIGHT);
    for (int i = 0; i < count; i++) {
        uint32_t job = toy_child(toy, jobs, FIRST_ELEMENT + i, "Job", 2 * ITEM_SIZE);
        uint32_t mail = toy_child(toy, mails, FIRST_ELEMENT + i, "Mail", ITEM_SIZE);
        if (i % 10)
            continue;
        uint32_t pair = toy_child(toy, sample, FIRST_ELEMENT + i, "System.Tuple", ITEM_SIZE);
        toy_ref(toy, pair, LEFT, job);
        toy_ref(toy, pair, RIGHT, mail);
    }
}

static void what_has_a_few_items_of_two_leaks_does_not_join_them(void)
{
    struct toy_series series;
    draw_series(&series, draw_sample_of_two_leaks);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 2);
    CU_ASSERT(is_leak(&suspects->items[0], "Shop.left", "Job"));
    CU_ASSERT(is_leak(&suspects->items[1], "Shop.right", "Mail"));
    end_series(&series);
}

static void draw_hung_requests(struct toy *toy, int count)
{
    uint32_t waiters = add_array(toy, add_singleton(toy, "Gate"), ITEMS);
    uint32_t sockets = toy_root(toy, ROOT_STATIC, "System.Net.Engine.sockets",
                                toy_object(toy, "System.Object[]", 64));
    for (int i = 0; i < count; i++)
        toy_ref(toy,
                toy_child(toy, toy_child(toy, waiters, FIRST_ELEMENT + i, "Request", ITEM_SIZE),
                          NEXT, "System.Net.Stream", 48),
                NEXT,
                toy_child(
                    toy,
                    toy_child(toy, sockets, FIRST_ELEMENT + i, "System.Net.Context", 4 * ITEM_SIZE),
                    NEXT, "System.Net.Socket", 48));
}

static void what_leaked_objects_have_in_use_is_part_of_their_leak(void)
{
    struct toy_series series;
    draw_series(&series, draw_hung_requests);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "Gate.items", "Request"));
    CU_ASSERT_EQUAL(suspects->items[0].growth_bytes, ADDED * (5 * ITEM_SIZE + 2 * 48));
    CU_ASSERT_EQUAL(suspects->items[0].also.form, NAME_NONE);
    end_series(&series);
}

static void draw_rows_and_column(struct toy *toy, int count)
{
    uint32_t table = toy_child(toy, add_singleton(toy, "Ledger"), NEXT, "System.Data.Table", 48);
    uint32_t column = toy_child(toy, table, NEXT, "System.Data.Column", 48);
    fill_array(toy, add_array(toy, table, ITEMS), "System.Data.Row", count);
    fill_array(toy, add_array(toy, column, ITEMS), "System.String", 2 * count);
}

static void a_tables_columns_are_part_of_its_rows(void)
{
    struct toy_series series;
    draw_series(&series, draw_rows_and_column);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "System.Data.Table.items", "System.Data.Row"));
    end_series(&series);
}

/* Without ages, a few more items under a library's field pass for requests in flight. */
static void draw_rows_in_pages(struct toy *toy, int count)
{
    uint32_t pages = add_array(toy, add_singleton(toy, "System.Data.Table"), ITEMS);
    for (int i = 0; i < count / STEP; i++)
        fill_array(
            toy,
            add_array(toy, toy_child(toy, pages, FIRST_ELEMENT + i, "System.Data.Page", 48), ITEMS),
            "Row", STEP);
}

static void many_rows_in_a_few_pages_are_a_leak(void)
{
    struct toy_series series;
    draw_series(&series, draw_rows_in_pages);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "System.Data.Table.items", "Row"));
    end_series(&series);
}

static void draw_rooms(struct toy *toy, int count, bool do_old_ones_fill)
{
    uint32_t rooms = add_array(toy, add_singleton(toy, "Chat"), LEFT);
    int room_count = 4 + count / STEP;
    for (int i = 0; i < room_count; i++)
        fill_array(toy, add_array(toy, toy_child(toy, rooms, FIRST_ELEMENT + i, "Room", 48), ITEMS),
                   "Message",
                   do_old_ones_fill ? (count + i) / room_count
                   : i < 4          ? 0
                                    : STEP);
}

static void draw_rooms_that_fill(struct toy *toy, int count)
{
    draw_rooms(toy, count, true);
}

static void draw_more_full_rooms(struct toy *toy, int count)
{
    draw_rooms(toy, count, false);
}

static void items_that_fill_are_told_from_items_that_multiply(void)
{
    struct toy_series series;
    draw_series(&series, draw_rooms_that_fill);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "Room.items", "Message"));
    CU_ASSERT_STRING_EQUAL(holder_name_field(&suspects->items[0].via).text, "Chat.left");
    end_series(&series);

    draw_series(&series, draw_more_full_rooms);
    REQUIRE(find_suspects(&series)->count == 1);
    CU_ASSERT_STRING_EQUAL(holder_name_field(&suspects->items[0].holder).text, "Chat.left");
    CU_ASSERT_STRING_EQUAL(suspects->items[0].class, "Room");
    end_series(&series);
}

/* The lists double, so the heaviest does not gain in each snapshot. */
static void draw_series_of_figures(struct toy *toy, int count)
{
    uint32_t routes = add_array(toy, add_singleton(toy, "Metrics"), LEFT);
    for (int i = 0; i < 20 + count / STEP; i++)
        toy_child(toy, toy_child(toy, routes, FIRST_ELEMENT + i, "Route", 48), ITEMS,
                  "System.Double[]", (uint64_t)ITEM_SIZE << (count > STEP) << (count > 2 * STEP));
}

static void too_few_new_items_are_not_blamed_for_the_growth(void)
{
    struct toy_series series;
    draw_series(&series, draw_series_of_figures);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT_STRING_EQUAL(holder_name_field(&suspects->items[0].holder).text, "Route.items");
    CU_ASSERT(suspects->items[0].are_longer);
    end_series(&series);
}

/* The library's table comes first in the search. */
static void draw_open_clients(struct toy *toy, int count)
{
    uint32_t sockets = add_array(toy, add_singleton(toy, "System.Net.Engine"), ITEMS);
    uint32_t clients = add_array(toy, add_singleton(toy, "Gateway"), ITEMS);
    for (int i = 0; i < count; i++) {
        uint32_t context = toy_child(toy, sockets, FIRST_ELEMENT + i, "System.Net.Context", 48);
        toy_ref(toy, toy_child(toy, clients, FIRST_ELEMENT + i, "System.Net.Client", ITEM_SIZE),
                NEXT, context);
    }
}

static void the_class_is_the_heads_own(void)
{
    struct toy_series series;
    draw_series(&series, draw_open_clients);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT(is_leak(&suspects->items[0], "Gateway.items", "System.Net.Client"));
    end_series(&series);
}

static void draw_registry(struct toy *toy, int count)
{
    uint32_t services = add_array(toy, add_singleton(toy, "Worker"), NEXT);
    for (int i = 1; i < 10; i++)
        toy_child(toy, toy_child(toy, services, FIRST_ELEMENT + i, "System.Collections.Node", 48),
                  NEXT, label_of("Microsoft.Some.Service%d", i).text, 48);
    uint32_t factory = toy_child(toy, services, FIRST_ELEMENT, "Microsoft.Logging.Factory", 48);
    fill_array(toy, add_array(toy, factory, ITEMS), "Microsoft.Logging.Logger", count);
}

static void a_field_that_leads_to_all_services_is_not_blamed(void)
{
    struct toy_series series;
    draw_series(&series, draw_registry);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT_EQUAL(suspects->items[0].via.form, NAME_NONE);
    end_series(&series);
}

static void draw_threads(struct toy *toy, int count)
{
    toy_root(toy, ROOT_STACK, "Main", toy_object(toy, "System.Object[]", 64));
    for (int i = 0; i < count; i++)
        toy_root(toy, ROOT_STACK, i % 2 ? "Worker.Run" : "Worker.Run on thread 7",
                 toy_object(toy, "Worker", ITEM_SIZE));
}

static void threads_that_pile_up_are_named_by_their_method(void)
{
    struct toy_series series;
    draw_series(&series, draw_threads);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT_STRING_EQUAL(holder_name_text(&suspects->items[0].holder).text, "stack Worker.Run");
    end_series(&series);
}

static void draw_siblings(struct toy *toy, int count)
{
    uint32_t top = toy_child(toy, add_singleton(toy, "Document"), ITEMS, "Element", ITEM_SIZE);
    for (uint32_t i = 0, id = top; i < (uint32_t)count; i++)
        id = toy_child(toy, id, i ? NEXT : LEFT, "Element", ITEM_SIZE);
}

static void a_chains_field_is_not_the_way_into_it(void)
{
    struct toy_series series;
    draw_series(&series, draw_siblings);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT_STRING_EQUAL(suspects->items[0].chain_field.text, "next");
    end_series(&series);
}

static void draw_one_growing_entry(struct toy *toy, int count)
{
    uint32_t table = toy_child(toy, add_singleton(toy, "Audit"), ITEMS,
                               "System.Collections.Generic.Dictionary<System.String, "
                               "System.Collections.Generic.List<Order>>",
                               48);
    uint32_t list = toy_child(toy, add_array(toy, table, ITEMS), FIRST_ELEMENT,
                              "System.Collections.Generic.List<Order>", 48);
    fill_array(toy, add_array(toy, list, ITEMS), "Order", count);
}

static void a_table_with_one_growing_entry_is_no_cache(void)
{
    struct toy_series series;
    draw_series(&series, draw_one_growing_entry);
    const struct leak_list *suspects = find_suspects(&series);
    REQUIRE(suspects->count == 1);
    CU_ASSERT_STRING_EQUAL(leak_advice(&series.report, &suspects->items[0]).text, "");
    end_series(&series);
}

static void a_gcdumps_nested_classes_have_their_kinds(void)
{
    static const struct {
        struct class_name class;
        enum class_kind kind;
    } cases[] = {
        {{.name = "Node<System.Int32, Shop.Order>", .module = "System.Collections.Concurrent.dll"},
         CLASS_CONTAINER},
        {{.name = "AsyncStateMachineBox<System.Int32, Shop.Mailer+<Send>d__3>",
          .module = "System.Private.CoreLib.dll"},
         CLASS_GENERATED},
        {{.name = "AsyncStateMachineBox<Shop.Order, System.Net.Client+<Send>d__3>",
          .module = "System.Private.CoreLib.dll"},
         CLASS_PLUMBING},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        CU_ASSERT_EQUAL(class_kind_of(&cases[i].class, NULL, "Shop"), cases[i].kind);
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
    {"suspects that are not listed count in the forecast",
     suspects_that_are_not_listed_count_in_the_forecast},
    {"a leak that is let go at exit is found", a_leak_that_is_let_go_at_exit_is_found},
    {"what has a few items of two leaks does not join them",
     what_has_a_few_items_of_two_leaks_does_not_join_them},
    {"what leaked objects have in use is part of their leak",
     what_leaked_objects_have_in_use_is_part_of_their_leak},
    {"a table's columns are part of its rows", a_tables_columns_are_part_of_its_rows},
    {"many rows in a few pages are a leak", many_rows_in_a_few_pages_are_a_leak},
    {"items that fill are told from items that multiply",
     items_that_fill_are_told_from_items_that_multiply},
    {"a field that leads to all services is not blamed",
     a_field_that_leads_to_all_services_is_not_blamed},
    {"threads that pile up are named by their method",
     threads_that_pile_up_are_named_by_their_method},
    {"a chain's field is not the way into it", a_chains_field_is_not_the_way_into_it},
    {"a table with one growing entry is no cache", a_table_with_one_growing_entry_is_no_cache},
    {"a .gcdump's nested classes have their kinds", a_gcdumps_nested_classes_have_their_kinds},
    {"too few new items are not blamed for the growth",
     too_few_new_items_are_not_blamed_for_the_growth},
    {"the class is the head's own", the_class_is_the_heads_own},
    {"a copy in an async method takes no items from a field",
     a_copy_in_an_async_method_takes_no_items_from_a_field},
    {"a holder of a few parts does not head the leak",
     a_holder_of_a_few_parts_does_not_head_the_leak},
    {"a semaphore's waiters are entered from it alone",
     a_semaphores_waiters_are_entered_from_it_alone},
    {"a token takes no waiters from a semaphore", a_token_takes_no_waiters_from_a_semaphore},
    {"a context that changes hands is one leak", a_context_that_changes_hands_is_one_leak},
    {"a context that ends takes nothing from a leak",
     a_context_that_ends_takes_nothing_from_a_leak},
    {"what two lists share stays with one", what_two_lists_share_stays_with_one},
    CU_TEST_INFO_NULL,
};
