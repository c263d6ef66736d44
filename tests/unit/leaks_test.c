#include <string.h>

#include "analysis/budget.h"
#include "analysis/reach.h"
#include "base/array.h"
#include "toy_heap.h"

enum { ROUNDS = 3, ITEM_SIZE = 1000 };

static uint32_t add_list(struct toy *toy, uint32_t owner, int64_t slot, const char *class,
                         int count)
{
    uint32_t list = toy_child(toy, owner, slot, "System.List", 32);
    uint32_t array = toy_child(toy, list, ITEMS, "System.Object[]", 1024);
    for (int i = 0; i < count; i++)
        toy_child(toy, array, FIRST_ELEMENT + i, class, ITEM_SIZE);
    return array;
}

struct rounds {
    struct toy toy;
    struct snapshot snapshots[ROUNDS];
    struct leak_input inputs[ROUNDS];
};

/* One root with two leaks and a cache; a local that points into the larger leak; a leak under a
 * local; and ever more garbage. `complete` has a bit for each round that has all roots. */
static void draw_rounds(struct rounds *rounds, unsigned complete)
{
    struct toy *toy = &rounds->toy;
    *toy = toy_begin();
    for (int round = 0; round < ROUNDS; round++) {
        bool has_all_roots = complete >> round & 1;
        uint32_t app = toy_root(toy, ROOT_STATIC, "App.Instance", toy_object(toy, "App", 48));
        uint32_t orders = add_list(toy, app, LEFT, "Order", 40 * round);
        add_list(toy, app, RIGHT, "Session", 5 + 20 * round);
        add_list(toy, app, ITEMS, "Product", round ? 100 : 0);
        uint32_t job = toy_object(toy, "Job", 48);
        add_list(toy, job, ITEMS, "Result", 30 * round);
        add_list(toy, toy_object(toy, "Request", 48), ITEMS, "Scrap", 50 * round);
        if (has_all_roots) {
            toy_root(toy, ROOT_STACK, "Main", orders);
            toy_root(toy, ROOT_STACK, round ? "Work" : "Start", job);
        }
        rounds->snapshots[round] = toy_store(toy, has_all_roots);
        rounds->inputs[round] = (struct leak_input){toy->store, &rounds->snapshots[round], 0};
    }
}

static struct leak_report find(const struct rounds *rounds, size_t count)
{
    struct leak_report report;
    MUST(leaks_find(rounds->inputs, count, LEAKS_DEFAULT_MIN_GROWTH, SIZE_MAX, &report,
                    &fixture_error));
    return report;
}

static bool suspect_is(const struct leak_suspect *suspect, const char *root, const char *field,
                       const char *class, int64_t count)
{
    return strcmp(suspect->path.holder, root) == 0 &&
           strcmp(holder_name_field(&suspect->holder).text, field) == 0 &&
           strcmp(suspect->class, class) == 0 && suspect->growth_count == count &&
           suspect->growth_bytes == count * ITEM_SIZE;
}

static void leaks_are_ranked_by_holder(void)
{
    struct rounds rounds;
    draw_rounds(&rounds, 7);
    struct leak_report report = find(&rounds, ROUNDS);
    REQUIRE(report.suspects.count == 3);
    CU_ASSERT(
        suspect_is(&report.suspects.items[0], "static App.Instance", "App.left", "Order", 80));
    CU_ASSERT(suspect_is(&report.suspects.items[1], "stack Work", "Job.items", "Result", 60));
    CU_ASSERT(
        suspect_is(&report.suspects.items[2], "static App.Instance", "App.right", "Session", 40));
    CU_ASSERT_STRING_EQUAL(leak_verdict(&report), "keeps growing");
    CU_ASSERT_EQUAL(report.undecided.before, UNMEASURED);
    leak_report_free(&report);

    report = find(&rounds, 2);
    REQUIRE(report.suspects.count == 4);
    CU_ASSERT(
        suspect_is(&report.suspects.items[0], "static App.Instance", "App.items", "Product", 100));
    CU_ASSERT_STRING_EQUAL(leak_verdict(&report), "grew");
    leak_report_free(&report);
    toy_end(&rounds.toy);
}

static void without_all_roots_the_unreached_are_undecided(void)
{
    for (unsigned complete = 0; complete <= 6; complete += 6) {
        struct rounds rounds;
        draw_rounds(&rounds, complete);
        struct leak_report report = find(&rounds, ROUNDS);
        REQUIRE(report.suspects.count == 2);
        CU_ASSERT(
            suspect_is(&report.suspects.items[0], "static App.Instance", "App.left", "Order", 80));
        CU_ASSERT_EQUAL(report.undecided.after - report.undecided.before, 160 * ITEM_SIZE);
        leak_report_free(&report);
        toy_end(&rounds.toy);
    }
}

/* Ever more threads, each with a table of statics that outweighs what its one field holds. */
static void a_threads_table_of_statics_is_not_blamed_for_its_fields(void)
{
    const char *fields[] = {"App.t_buffer", "System.Buffers.Pool.t_buffer"};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        struct rounds rounds = {.toy = toy_begin()};
        struct toy *toy = &rounds.toy;
        for (int round = 0; round < ROUNDS; round++) {
            for (int thread = 0; thread < 2 + 20 * round; thread++) {
                uint32_t table = toy_object(toy, "System.Object[]", 2000);
                toy_root(toy, ROOT_THREAD_STATIC, NULL, table);
                uint32_t statics = toy_child(toy, table, FIRST_ELEMENT, "System.Object[]", 32);
                toy_root(toy, ROOT_THREAD_STATIC, fields[i],
                         toy_child(toy, statics, FIRST_ELEMENT, "System.Char[]", ITEM_SIZE));
            }
            rounds.snapshots[round] = toy_store(toy, true);
            rounds.inputs[round] = (struct leak_input){toy->store, &rounds.snapshots[round], 0};
        }
        struct leak_report report = find(&rounds, ROUNDS);
        /* So small a pool of the framework's is no suspect. */
        const struct leak_list *list = i == 0 ? &report.suspects : &report.mentions;
        REQUIRE(list->count == 1 && report.suspects.count + report.mentions.count == 1);
        CU_ASSERT_STRING_EQUAL(holder_name_field(&list->items[0].holder).text, fields[i]);
        CU_ASSERT(list->items[0].also.form == NAME_NONE);
        leak_report_free(&report);
        toy_end(toy);
    }
}

static void growth_outside_the_gc_heap_is_told_apart(void)
{
    struct snapshot before = snapshot_blank(), after;
    before.total_bytes = 10 << 20;
    before.gc_resident_bytes = 12 << 20;
    before.working_set_bytes = 50 << 20;
    after = before;
    after.total_bytes += 1 << 20;
    after.gc_resident_bytes += 5 << 20;
    after.working_set_bytes += 105 << 20;
    const struct leak_input inputs[] = {{NULL, &before, 0}, {NULL, &after, 0}};
    struct leak_report report;
    MUST(leaks_find(inputs, 2, 1, 1, &report, &fixture_error));
    CU_ASSERT(report.is_mostly_native && report.evidence == EVIDENCE_NONE);
    CU_ASSERT_EQUAL(report.gc_free.after - report.gc_free.before, 4 << 20);
    CU_ASSERT_EQUAL(report.native.after - report.native.before, 100 << 20);
    leak_report_free(&report);
    after.gc_resident_bytes += 90 << 20;
    MUST(leaks_find(inputs, 2, 1, 1, &report, &fixture_error));
    CU_ASSERT(!report.is_mostly_native);
    leak_report_free(&report);
}

static void many_snapshots_are_thinned_evenly(void)
{
    struct snapshot snapshot = snapshot_blank();
    struct leak_input inputs[151];
    struct leak_report report;
    for (size_t i = 0; i < COUNT_OF(inputs); i++)
        inputs[i] = (struct leak_input){NULL, &snapshot, 0};
    MUST(leaks_find(inputs, COUNT_OF(inputs), 1, 1, &report, &fixture_error));
    CU_ASSERT_EQUAL(report.compared_count, LEAKS_MAX_SNAPSHOTS);
    for (size_t i = 0; i < report.compared_count; i++)
        CU_ASSERT_EQUAL(report.compared[i], 10 * i);
    leak_report_free(&report);
}

static void a_budget_counts_no_garbage_given_all_roots(void)
{
    struct rounds rounds;
    draw_rounds(&rounds, 7);
    struct budget_scope scope = {.inputs = rounds.inputs, .count = ROUNDS};
    struct budget scrap = {.kind = BUDGET_COUNT, .glob = strdup("Scrap")};
    struct budget sessions = {
        .kind = BUDGET_GROWTH, .glob = strdup("Sess*"), .limit = 799, .is_percent = true};
    scrap.classes = (struct class_glob){.typed = scrap.glob, .is_known = true};
    sessions.classes = (struct class_glob){.typed = sessions.glob, .is_known = true};
    MUST(budget_judge(&scrap, &scope, &fixture_error));
    MUST(budget_judge(&sessions, &scope, &fixture_error));
    CU_ASSERT(!scrap.is_breached && scrap.measured == 0);
    CU_ASSERT(sessions.is_breached && sessions.measured == 40000 && sessions.allowed == 39950);
    CU_ASSERT(sessions.paths.count == 1 && sessions.paths.groups[0].count == 45);
    budget_free(&scrap);
    budget_free(&sessions);
    toy_end(&rounds.toy);
}

static void a_breach_is_not_explained_by_what_the_budget_does_not_count(void)
{
    struct rounds rounds = {.toy = toy_begin()};
    struct toy *toy = &rounds.toy;
    for (int round = 0; round < 2; round++) {
        uint32_t app = toy_root(toy, ROOT_STATIC, "App.Instance", toy_object(toy, "App", 48));
        add_list(toy, app, LEFT, "Order", 5 + 40 * round);
        uint32_t job = toy_stack_word(toy, "thread 7", toy_object(toy, "Job", 48));
        add_list(toy, job, ITEMS, "Result", 5 + 60 * round);
        rounds.snapshots[round] = toy_store(toy, true);
        rounds.inputs[round] = (struct leak_input){toy->store, &rounds.snapshots[round], 0};
    }
    struct budget_scope scope = {.inputs = rounds.inputs, .count = 2};
    struct budget growth = {.kind = BUDGET_GROWTH, .limit = ITEM_SIZE};
    MUST(budget_judge(&growth, &scope, &fixture_error));
    CU_ASSERT(growth.is_breached && growth.measured == (int64_t)40 * ITEM_SIZE);
    REQUIRE(growth.leaks.suspects.count == 1);
    CU_ASSERT_STRING_EQUAL(growth.leaks.suspects.items[0].class, "Order");
    budget_free(&growth);
    toy_end(toy);
}

static void a_budget_trusts_neither_samples_nor_background_collections(void)
{
    struct snapshot snapshot = snapshot_blank();
    snapshot.total_bytes = 1;
    snapshot.after_full_gc = true;
    CU_ASSERT(reach_can_tell(&snapshot));
    snapshot.is_estimate = true;
    CU_ASSERT(!reach_can_tell(&snapshot));
    snapshot.is_estimate = false;
    snapshot.is_background_gc = true;
    CU_ASSERT(!reach_can_tell(&snapshot));
}

CU_TestInfo leaks_tests[] = {
    {"leaks are ranked by holder, also under one root", leaks_are_ranked_by_holder},
    {"without all roots, the unreached are undecided",
     without_all_roots_the_unreached_are_undecided},
    {"a thread's table of statics is not blamed for its fields",
     a_threads_table_of_statics_is_not_blamed_for_its_fields},
    {"growth outside the GC's heap is told apart", growth_outside_the_gc_heap_is_told_apart},
    {"many snapshots are thinned evenly", many_snapshots_are_thinned_evenly},
    {"a budget counts no garbage, given all roots", a_budget_counts_no_garbage_given_all_roots},
    {"a breach is not explained by what the budget does not count",
     a_breach_is_not_explained_by_what_the_budget_does_not_count},
    {"a budget trusts neither samples nor background collections",
     a_budget_trusts_neither_samples_nor_background_collections},
    CU_TEST_INFO_NULL,
};
