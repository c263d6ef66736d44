#include "analysis/leak_order.h"
#include "report/finding_words.h"
#include "store_fixture.h"

#define MIB (INT64_C(1) << 20)
#define HOUR_NS (INT64_C(3600) * 1000000000)

enum { STEPS = 5, CHUNK = 4096 };

/* Censuses, an hour apart. Each part is 1 MiB until a test says otherwise. */
struct run {
    struct process_memory memories[STEPS];
    struct snapshot snapshots[STEPS];
    int64_t memory_limit, gc_limit;
    struct leak_report report;
};

static struct run begin(void)
{
    struct run run = {.memory_limit = UNMEASURED, .gc_limit = UNMEASURED};
    for (size_t i = 0; i < STEPS; i++) {
        run.memories[i] = process_memory_blank();
        for (size_t part = 0; part < MEMORY_PART_COUNT; part++)
            if (part != MEMORY_MALLOC_USED && part != MEMORY_MALLOC_FREE)
                run.memories[i].parts[part] = MIB;
    }
    return run;
}

static void set_part(struct run *run, enum memory_part part, const int mib[STEPS])
{
    for (size_t i = 0; i < STEPS; i++)
        run->memories[i].parts[part] = mib[i] * MIB;
}

/* All of malloc's part is in use, in chunks that nothing owns. */
static void walk(struct run *run)
{
    for (struct process_memory *memory = run->memories; memory < run->memories + STEPS; memory++) {
        int64_t count = memory->parts[MEMORY_MALLOC] / CHUNK;
        memory->parts[MEMORY_MALLOC_FREE] = 0;
        MUST(process_memory_add_size(memory, (struct malloc_size){CHUNK, count, count},
                                     &fixture_error));
    }
}

static const struct process_findings *judge(struct run *run)
{
    struct snapshot *snapshots = run->snapshots;
    struct leak_input inputs[STEPS];
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path("run.heapdb"), &recording_id);
    for (size_t i = 0; i < STEPS; i++) {
        struct snapshot_writer *writer;
        struct class_stat stat = {.class_id = 1, .live_count = 1, .live_bytes = MIB};
        snapshots[i] = snapshot_blank();
        snapshots[i].time_ns = (int64_t)i * HOUR_NS;
        snapshots[i].memory_limit_bytes = run->memory_limit;
        snapshots[i].gc_limit_bytes = run->gc_limit;
        MUST(snapshot_writer_begin(store, recording_id, &writer, &fixture_error));
        MUST(snapshot_writer_add_memory(writer, &run->memories[i], &fixture_error));
        MUST(snapshot_writer_commit(writer, &snapshots[i], &stat, 1, &fixture_error));
        process_memory_clear(&run->memories[i]);
        inputs[i] = (struct leak_input){store, &snapshots[i], snapshots[i].time_ns};
    }
    MUST(leaks_find(inputs, STEPS, LEAKS_DEFAULT_MIN_GROWTH, SIZE_MAX, &run->report,
                    &fixture_error));
    fixture_close(store);
    return run->report.findings;
}

/* Ends the run. */
static bool finds_only(struct run *run, enum growth_cause cause, int64_t bytes)
{
    const struct process_findings *findings = judge(run);
    bool is_so = findings->count == 1 && findings->items[0].cause == cause &&
                 findings->items[0].growth_bytes == bytes;
    leak_report_free(&run->report);
    return is_so;
}

static bool finds_nothing(struct run *run)
{
    size_t count = judge(run)->count;
    leak_report_free(&run->report);
    return count == 0;
}

static void a_warm_up_is_no_finding(void)
{
    static const int threads[] = {12, 70, 76, 78, 79}, assemblies[] = {20, 130, 135, 136, 136};
    struct run run = begin();
    set_part(&run, MEMORY_JIT_CODE, (int[]){2, 8, 12, 14, 16});
    set_part(&run, MEMORY_MALLOC, (int[]){10, 22, 24, 25, 26});
    set_part(&run, MEMORY_IMAGES, (int[]){30, 50, 70, 90, 110});
    for (size_t i = 0; i < STEPS; i++) {
        run.memories[i].figures.thread_count = threads[i];
        run.memories[i].figures.assembly_count = assemblies[i];
    }
    CU_ASSERT(finds_nothing(&run));
    run = begin();
    set_part(&run, MEMORY_JIT_CODE, (int[]){2, 6, 10, 14, 18});
    set_part(&run, MEMORY_MALLOC, (int[]){10, 13, 16, 19, 22});
    CU_ASSERT(finds_nothing(&run));
}

static void garbage_that_turns_into_free_space_is_no_finding(void)
{
    struct run run = begin();
    set_part(&run, MEMORY_OBJECTS, (int[]){200, 160, 110, 60, 10});
    set_part(&run, MEMORY_GC_FREE, (int[]){1, 41, 91, 141, 191});
    CU_ASSERT(finds_nothing(&run));
    run = begin();
    set_part(&run, MEMORY_GC_FREE, (int[]){1, 41, 91, 141, 191});
    CU_ASSERT(finds_only(&run, CAUSE_GC_FREE, 190 * MIB));
}

static void malloc_must_gain_eight_mib_or_much_at_once(void)
{
    struct run run = begin();
    set_part(&run, MEMORY_MALLOC, (int[]){10, 12, 14, 16, 17});
    CU_ASSERT(finds_nothing(&run));
    run = begin();
    set_part(&run, MEMORY_MALLOC, (int[]){10, 12, 14, 16, 18});
    CU_ASSERT(finds_only(&run, CAUSE_MALLOC, 8 * MIB));
    run = begin();
    set_part(&run, MEMORY_MALLOC, (int[]){10, 90, 90, 90, 90});
    CU_ASSERT(finds_only(&run, CAUSE_MALLOC, 80 * MIB));
}

static void assemblies_take_only_what_they_could_need_of_malloc(void)
{
    for (int step = 5; step <= 100; step += 95) {
        struct run run = begin();
        for (int i = 0; i < STEPS; i++) {
            run.memories[i].figures.assembly_count = 100 + 100 * i;
            run.memories[i].parts[MEMORY_MALLOC] = (1 + step * i) * MIB;
        }
        walk(&run);
        const struct process_findings *findings = judge(&run);
        REQUIRE(findings->count == (step == 5 ? 1 : 2));
        CU_ASSERT(findings->items[0].cause == (step == 5 ? CAUSE_ASSEMBLIES : CAUSE_UNOWNED));
        CU_ASSERT_EQUAL(findings->items[0].growth_bytes, step * MIB * (STEPS - 1));
        leak_report_free(&run.report);
    }
}

static void code_and_other_mappings_are_findings(void)
{
    struct run run = begin();
    set_part(&run, MEMORY_JIT_CODE, (int[]){2, 12, 22, 32, 42});
    CU_ASSERT(finds_only(&run, CAUSE_CODE, 40 * MIB));
    run = begin();
    set_part(&run, MEMORY_OTHER, (int[]){2, 12, 22, 32, 42});
    CU_ASSERT(finds_only(&run, CAUSE_OTHER, 40 * MIB));
}

static void a_count_that_one_snapshot_lacks_does_not_grow(void)
{
    struct run run = begin();
    for (int i = 1; i < STEPS; i++)
        run.memories[i].figures.thread_count = INT64_C(100) * i;
    CU_ASSERT(finds_nothing(&run));
}

static void native_growth_counts_against_the_containers_limit_alone(void)
{
    struct run run = begin();
    set_part(&run, MEMORY_MALLOC, (int[]){10, 20, 30, 40, 50});
    walk(&run);
    run.gc_limit = 2 * MIB;
    run.memory_limit = (50 + 8 + 70) * MIB; /* eight other parts, and seven hours' room */
    judge(&run);
    CU_ASSERT(!run.report.forecast.is_gc_limit && run.report.forecast.left_ns == 7 * HOUR_NS);
    leak_report_free(&run.report);
}

static void chunks_that_only_turn_free_give_no_forecast(void)
{
    struct run run = begin();
    set_part(&run, MEMORY_MALLOC, (int[]){100, 100, 100, 100, 100});
    set_part(&run, MEMORY_MALLOC_FREE, (int[]){1, 21, 41, 61, 81});
    run.memory_limit = 200 * MIB;
    const struct process_findings *findings = judge(&run);
    REQUIRE(findings->count == 1);
    CU_ASSERT(findings->items[0].cause == CAUSE_MALLOC_FREE && findings->items[0].has_stopped);
    CU_ASSERT_EQUAL(run.report.forecast.limit_bytes, UNMEASURED);
    leak_report_free(&run.report);
}

static void a_small_finding_does_not_hide_a_large_rise(void)
{
    struct process_finding small = {.cause = CAUSE_HELD_WRAPPERS, .growth_bytes = MIB};
    struct process_findings findings = {.items = &small, .count = 1};
    struct leak_report report = {.findings = &findings};
    report.parts[MEMORY_MALLOC_USED] = (struct memory_change){10 * MIB, 210 * MIB};
    CU_ASSERT_PTR_NOT_NULL(part_mention_reason(&report, MEMORY_MALLOC_USED));
    small.growth_bytes = 180 * MIB;
    CU_ASSERT_PTR_NULL(part_mention_reason(&report, MEMORY_MALLOC_USED));
}

static void a_series_that_is_walked_in_part_says_so(void)
{
    static const char *const starts[] = {"Only 2 of the 5 snapshots walked",
                                         "These figures are of 3 snapshots"};
    for (size_t walked = 2; walked <= 3; walked++) {
        struct run run = begin();
        struct finding_text text;
        set_part(&run, MEMORY_MALLOC, (int[]){10, 20, 30, 40, 50});
        for (size_t i = STEPS - walked; i < STEPS; i++)
            run.memories[i].parts[MEMORY_MALLOC_FREE] = 0;
        const struct process_findings *findings = judge(&run);
        REQUIRE(findings->count == 1);
        finding_text_of(&run.report, findings->items, &text);
        CU_ASSERT_PTR_NOT_NULL(strstr(text.lines[0].text, starts[walked - 2]));
        leak_report_free(&run.report);
    }
}

static void findings_rank_among_the_suspects_and_take_their_holders_place(void)
{
    struct leak_suspect suspects[] = {
        {.finding = FINDING_LEAK, .holder_id = 1, .growth_bytes = 50},
        {.finding = FINDING_LEAK, .holder_id = 2, .growth_bytes = 5},
        {.finding = FINDING_LEAK, .holder_id = 3, .growth_bytes = 90, .is_conservative = true}};
    struct process_finding items[] = {{.growth_bytes = 60, .holder = &suspects[1]},
                                      {.growth_bytes = 20}};
    struct process_findings findings = {.items = items, .count = 2};
    struct leak_report report = {
        .top = 3, .suspects = {.items = suspects, .count = 3}, .findings = &findings};
    struct leak_cursor cursor = {.report = &report};
    int64_t order[4] = {0};
    for (struct leak_entry entry; cursor.number < 4 && leak_next_entry(&cursor, &entry);)
        order[cursor.number - 1] = leak_entry_growth(entry);
    CU_ASSERT(order[0] == 65 && order[1] == 50 && order[2] == 20 && order[3] == 0);
    CU_ASSERT_EQUAL(leak_entries_left_out(&report), 1);
}

CU_TestInfo process_findings_tests[] = {
    {"a warm-up is no finding", a_warm_up_is_no_finding},
    {"garbage that turns into free space is no finding",
     garbage_that_turns_into_free_space_is_no_finding},
    {"malloc must gain 8 MiB, or much at once", malloc_must_gain_eight_mib_or_much_at_once},
    {"assemblies take only what they could need of malloc",
     assemblies_take_only_what_they_could_need_of_malloc},
    {"code and other mappings are findings", code_and_other_mappings_are_findings},
    {"a count that one snapshot lacks does not grow",
     a_count_that_one_snapshot_lacks_does_not_grow},
    {"native growth counts against the container's limit alone",
     native_growth_counts_against_the_containers_limit_alone},
    {"chunks that only turn free give no forecast", chunks_that_only_turn_free_give_no_forecast},
    {"a small finding does not hide a large rise", a_small_finding_does_not_hide_a_large_rise},
    {"a series that is walked in part says so", a_series_that_is_walked_in_part_says_so},
    {"findings rank among the suspects, and take their holder's place",
     findings_rank_among_the_suspects_and_take_their_holders_place},
    CU_TEST_INFO_NULL,
};
