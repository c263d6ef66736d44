#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "store/verify.h"
#include "store_fixture.h"

enum { RECORDINGS = 2, STEPS = 60 };

/* The naive reference: every figure of every snapshot. */
struct dense_census {
    int64_t recording_id;
    bool is_deleted, has_freed, knows_live;
    struct class_stat stats[FIXTURE_CLASS_COUNT];
};

static struct dense_census make_next(const struct dense_census *previous, uint64_t *seed)
{
    struct dense_census census = *previous;
    census.has_freed = seeded_random(seed) % 3 > 0;
    census.knows_live = seeded_random(seed) % 5 > 0;
    for (uint32_t i = 0; i < FIXTURE_CLASS_COUNT; i++) {
        struct class_stat *stat = &census.stats[i];
        uint64_t change = seeded_random(seed) % 12, freed = seeded_random(seed) % 12;
        stat->class_id = i + 1;
        if (change < 4)
            stat->live_count = (int64_t)change / 2 * 5;
        stat->live_bytes = stat->live_count * (change == 4 ? 32 : 24);
        stat->freed_count = !census.has_freed || freed == 0 ? UNMEASURED : freed < 3 ? 7 : 0;
        stat->freed_bytes = stat->freed_count > 0 ? 70 : stat->freed_count;
    }
    return census;
}

static bool is_present(const struct dense_census *census, const struct class_stat *stat)
{
    return stat->live_count > 0 || (census->has_freed && stat->freed_count != 0);
}

static void write_census(struct store *store, const struct dense_census *census)
{
    struct class_stat stats[FIXTURE_CLASS_COUNT + 1];
    size_t count = 0;
    for (size_t i = FIXTURE_CLASS_COUNT; i-- > 0;)
        if (is_present(census, &census->stats[i]))
            stats[count++] = census->stats[i];
    if (!census->knows_live)
        stats[count++] = (struct class_stat){0, UNMEASURED, UNMEASURED, 0, 0};
    fixture_census(store, census->recording_id, census->has_freed, stats, count);
}

static void check_census(struct store *store, int64_t id, const struct dense_census *census)
{
    struct class_stat *stats;
    size_t count, next = 0;
    MUST(snapshot_class_stats(store, id, &stats, &count, &fixture_error));
    char rows[1024] = "", query[256], *end = rows;
    for (size_t i = 0; i < FIXTURE_CLASS_COUNT; i++) {
        struct class_stat want = census->stats[i];
        bool is_given = next < count && stats[next].class_id == want.class_id;
        bool has_freed = census->has_freed && want.freed_count != 0;
        CU_ASSERT(census->knows_live ? is_given == is_present(census, &want)
                                     : is_given || !has_freed);
        if (!is_given)
            continue;
        if (!census->knows_live)
            want.live_count = want.live_bytes = UNMEASURED;
        const struct class_stat *got = &stats[next++];
        CU_ASSERT(got->live_count == want.live_count && got->live_bytes == want.live_bytes &&
                  got->freed_count == want.freed_count && got->freed_bytes == want.freed_bytes);
        end += sprintf(end, "Class%u|%ld|%ld|%ld|%ld;", want.class_id, want.live_count,
                       want.live_bytes, want.freed_count, want.freed_bytes);
    }
    free(stats);
    snprintf(
        query, sizeof query,
        "SELECT class, ifnull(live_count, -1), ifnull(live_bytes, -1), ifnull(freed_count, -1),"
        " ifnull(freed_bytes, -1) FROM class_stats WHERE snapshot_id = %ld ORDER BY class_id",
        id);
    ASSERT_ROWS(store, query, rows);
}

static void delete_some(struct store *store, struct dense_census *all, int64_t last, uint64_t *seed)
{
    int64_t first = (int64_t)(seeded_random(seed) % (uint64_t)last) + 1;
    int64_t end = first + (int64_t)(seeded_random(seed) % 6),
            recording_id = all[first].recording_id;
    MUST(snapshot_delete_range(store, recording_id, first, end, &fixture_error));
    for (int64_t id = first; id <= end && id <= last; id++)
        all[id].is_deleted |= all[id].recording_id == recording_id;
}

static void sparse_figures_equal_dense_ones_through_deletions(void)
{
    for (uint64_t trial = 1; trial <= 12; trial++) {
        uint64_t seed = trial;
        struct dense_census all[STEPS + 1] = {0}, latest[RECORDINGS] = {0};
        const char *path = scratch_path("sparse");
        remove(path);
        fixture_close(fixture_record(path, &latest[0].recording_id));
        struct store *store = fixture_record(path, &latest[1].recording_id);
        for (int64_t id = 1; id <= STEPS; id++) {
            struct dense_census *previous = &latest[seeded_random(&seed) % 5 == 0];
            all[id] = *previous = make_next(previous, &seed);
            write_census(store, &all[id]);
            if (seeded_random(&seed) % 6 == 0)
                delete_some(store, all, id, &seed);
        }
        fixture_close(store);
        store = fixture_read(path);
        for (int64_t id = 1; id <= STEPS; id++)
            if (!all[id].is_deleted)
                check_census(store, id, &all[id]);
        MUST(store_verify(store, PART_ALL, &fixture_error));
        fixture_close(store);
    }
}

static void unchanged_classes_take_no_room_and_deleted_changes_go(void)
{
    int64_t id;
    struct store *store = fixture_record(scratch_path("room"), &id);
    for (int64_t i = 1; i <= 100; i++)
        fixture_census(store, id, true,
                       (struct class_stat[]){{1, 5, 50, 0, 0}, {2, i, i, 0, 0}, {3, 1, 1, 0, 0}},
                       i < 10 ? 3 : 2);
    ASSERT_ROWS(store, "SELECT count(*) FROM class_changes GROUP BY class_id", "1;100;2;");
    MUST(snapshot_delete_range(store, id, 1, 98, &fixture_error));
    MUST(snapshot_delete(store, 100, &fixture_error));
    ASSERT_ROWS(store, "SELECT count(*) FROM class_changes GROUP BY class_id", "1;2;");
    CU_ASSERT_EQUAL(fixture_census(store, id, true, NULL, 0).snapshot_id, 101);
    ASSERT_ROWS(store, "SELECT snapshot_id, live_count FROM class_stats ORDER BY 1, 2",
                "99|5;99|99;");
    fixture_close(store);
}

static void a_rolled_back_snapshot_is_no_base_for_the_next(void)
{
    int64_t id;
    struct store *store = fixture_record(scratch_path("rolled back"), &id);
    struct class_stat stat = {1, 5, 50, 0, 0};
    MUST(store_begin(store, &fixture_error));
    fixture_census(store, id, false, &stat, 1);
    store_rollback(store);
    fixture_census(store, id, false, &stat, 1);
    ASSERT_ROWS(store, "SELECT * FROM class_stats", "1|1|Class1|5|50|-|-;");
    fixture_close(store);
}

static void totals_beyond_32_bits_are_exact_and_beyond_63_refused(void)
{
    int64_t id;
    struct store *store = fixture_record(scratch_path("totals"), &id);
    struct class_stat part = {1, 3000000001, 9007199254740993, 5000000000, 70000000000};
    struct class_stat stats[] = {part, part, {2, 1, 1, 0, 0}};
    CU_ASSERT_EQUAL(fixture_census(store, id, true, stats, 3).object_count, 6000000003);
    ASSERT_ROWS(store, "SELECT * FROM class_stats WHERE class = 'Class1'",
                "1|1|Class1|6000000002|18014398509481986|10000000000|140000000000;");
    ASSERT_ROWS(store, "SELECT total_bytes, total_freed_count FROM snapshots",
                "18014398509481987|10000000000;");

    struct snapshot_writer *writer;
    struct snapshot snapshot = snapshot_blank();
    stats[2].live_bytes = INT64_MAX;
    MUST(snapshot_writer_begin(store, id, &writer, &fixture_error));
    CU_ASSERT(!snapshot_writer_commit(writer, &snapshot, stats, 3, &fixture_error));
    fixture_close(store);
}

static int count_steps(struct store *store, const char *sql)
{
    sqlite3_stmt *rows;
    MUST(store_prepare(store, sql, &rows, &fixture_error));
    REQUIRE(sqlite3_step(rows) == SQLITE_ROW);
    while (sqlite3_step(rows) == SQLITE_ROW)
        continue;
    int steps = sqlite3_stmt_status(rows, SQLITE_STMTSTATUS_VM_STEP, 0);
    sqlite3_finalize(rows);
    return steps;
}

static void one_snapshot_or_one_class_is_read_without_the_others(void)
{
    enum { SNAPSHOTS = 500, CLASSES = 200, STEPS_PER_ROW = 100 };
    static const char *const of_a_snapshot[] = {
        "SELECT * FROM class_stats WHERE snapshot_id = 400 ORDER BY live_bytes DESC",
        "SELECT * FROM class_stats WHERE snapshot_id = (SELECT max(snapshot_id) FROM snapshots)",
    };
    static const char *const of_a_class[] = {
        "SELECT * FROM class_stats WHERE class_id = 20",
        "SELECT * FROM class_stats WHERE class = 'N20' ORDER BY snapshot_id",
        "SELECT * FROM class_stats WHERE class LIKE '%N20'",
        ("SELECT time_ns, sum(live_bytes) FROM snapshots JOIN class_stats USING (snapshot_id)"
         " WHERE class GLOB '*N20' AND recording_id = 1 GROUP BY snapshot_id ORDER BY snapshot_id"),
    };
    int64_t id;
    struct store *store = fixture_record(scratch_path("plans"), &id);
    struct class_stat stats[CLASSES] = {0};
    MUST(store_begin(store, &fixture_error));
    for (int i = 0; i < CLASSES; i++) {
        char name[16];
        snprintf(name, sizeof name, "N%d", i);
        MUST(class_intern(store, &(struct class_name){.name = name}, &stats[i].class_id,
                          &fixture_error));
        stats[i].live_count = 1;
    }
    for (int i = 0; i < SNAPSHOTS; i++) {
        for (int changed = 0; changed < 30; changed++)
            stats[changed].live_bytes++;
        fixture_census(store, id, true, stats, CLASSES);
    }
    MUST(store_commit(store, &fixture_error));
    for (size_t i = 0; i < COUNT_OF(of_a_snapshot); i++)
        CU_ASSERT(count_steps(store, of_a_snapshot[i]) < CLASSES * STEPS_PER_ROW);
    for (size_t i = 0; i < COUNT_OF(of_a_class); i++)
        CU_ASSERT(count_steps(store, of_a_class[i]) < SNAPSHOTS * STEPS_PER_ROW);
    fixture_close(store);
}

CU_TestInfo census_tests[] = {
    {"sparse figures equal dense ones through deletions",
     sparse_figures_equal_dense_ones_through_deletions},
    {"unchanged classes take no room and deleted changes go",
     unchanged_classes_take_no_room_and_deleted_changes_go},
    {"a rolled back snapshot is no base for the next",
     a_rolled_back_snapshot_is_no_base_for_the_next},
    {"totals beyond 32 bits are exact and beyond 63 refused",
     totals_beyond_32_bits_are_exact_and_beyond_63_refused},
    {"one snapshot or one class is read without the others",
     one_snapshot_or_one_class_is_read_without_the_others},
    CU_TEST_INFO_NULL,
};
