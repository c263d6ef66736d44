#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/array.h"
#include "sql/sql.h"
#include "store/merge.h"
#include "store_fixture.h"

enum { PAGE_SIZE = 4096 };

static void write_until_stopped(const char *path, const struct fixture_heap *heap, int finished)
{
    int64_t recording_id;
    struct snapshot snapshot;
    for (;;) {
        struct store *store = fixture_record(path, &recording_id);
        for (int i = 0; i < 2; i++) {
            MUST(fixture_heap_write(store, recording_id, heap, &snapshot, &fixture_error));
            REQUIRE(write(finished, "", 1) == 1);
        }
        fixture_close(store);
    }
}

/* Returns how many snapshots there are, after checking each of them. */
static size_t check_all(const char *path, const struct fixture_heap *heap)
{
    struct store *store = fixture_read(path);
    struct snapshot *snapshots;
    size_t count;
    MUST(snapshot_list(store, &snapshots, &count, &fixture_error));
    for (size_t i = 0; i < count; i++)
        MUST(fixture_heap_check(store, snapshots[i].snapshot_id, heap, &fixture_error));
    ASSERT_ROWS(store, "PRAGMA integrity_check; PRAGMA foreign_key_check", "ok;");
    free(snapshots);
    fixture_close(store);
    return count;
}

static void check_appendable(const char *path, const struct fixture_heap *heap, size_t count)
{
    int64_t recording_id;
    struct snapshot snapshot;
    struct store *store = fixture_record(path, &recording_id);
    MUST(fixture_heap_write(store, recording_id, heap, &snapshot, &fixture_error));
    fixture_close(store);
    CU_ASSERT(fixture_is_single_file(path));
    CU_ASSERT_EQUAL(check_all(path, heap), count + 1);
    remove(path);
}

static void a_kill_at_any_moment_leaves_every_finished_snapshot_and_no_half_one(void)
{
    struct fixture_heap heap = fixture_heap_make(3, 17000);
    const char *path = scratch_path("killed");
    uint64_t seed = 1;
    for (int trial = 0; trial < 30; trial++) {
        int ends[2];
        char marks[4096];
        REQUIRE(pipe(ends) == 0);
        pid_t child = fixture_fork();
        if (child == 0)
            write_until_stopped(path, &heap, ends[1]);
        close(ends[1]);
        /* The wait only picks the moment: in making the file, in a snapshot, or in closing. */
        size_t finished = trial % 2 ? (size_t)read(ends[0], marks, 1) : 0;
        usleep((useconds_t)(seeded_random(&seed) % 12000));
        kill(child, SIGKILL);
        CU_ASSERT(!fixture_child_succeeded(child));
        finished += (size_t)read(ends[0], marks, sizeof marks);
        close(ends[0]);
        struct store *store;
        size_t count = 0;
        if (store_open(path, STORE_READ, &store, &fixture_error)) {
            fixture_close(store);
            count = check_all(path, &heap);
        }
        CU_ASSERT(count == finished || count == finished + 1);
        check_appendable(path, &heap, count);
    }
    fixture_heap_free(&heap);
}

static size_t write_until_failure(struct store *store, int64_t recording_id,
                                  const struct fixture_heap *heap)
{
    struct snapshot snapshot;
    size_t finished = 0;
    while (fixture_heap_write(store, recording_id, heap, &snapshot, &fixture_error))
        finished++;
    return finished;
}

static void a_full_disk_is_named_and_loses_only_the_snapshot_being_written(void)
{
    struct fixture_heap heap = fixture_heap_make(4, 17000);
    const char *path = scratch_path("full");
    for (int pages = 60; pages < 200; pages += 17) {
        int64_t recording_id;
        char limit[64];
        struct store *store = fixture_record(path, &recording_id);
        snprintf(limit, sizeof limit, "PRAGMA max_page_count = %d", pages);
        MUST(store_execute(store, limit, &fixture_error));
        size_t finished = write_until_failure(store, recording_id, &heap);
        CU_ASSERT(strstr(fixture_error.message, "the disk is full") != NULL);
        fixture_close(store);
        check_appendable(path, &heap, finished);
    }
    fixture_heap_free(&heap);
}

static void a_write_that_the_system_refuses_loses_no_finished_snapshot(void)
{
    struct fixture_heap heap = fixture_heap_make(4, 17000);
    const char *path = scratch_path("refused");
    struct rlimit usual;
    REQUIRE(getrlimit(RLIMIT_FSIZE, &usual) == 0);
    void (*handler)(int) = signal(SIGXFSZ, SIG_IGN);
    for (rlim_t bytes = 300000; bytes < 1500000; bytes += 170000) {
        int64_t recording_id;
        struct store *store = fixture_record(path, &recording_id);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){bytes, usual.rlim_max});
        size_t finished = write_until_failure(store, recording_id, &heap);
        store_close(store, &(struct error){0});
        setrlimit(RLIMIT_FSIZE, &usual);
        CU_ASSERT(strstr(fixture_error.message, "File too large") != NULL);
        CU_ASSERT_EQUAL(check_all(path, &heap), finished);
        check_appendable(path, &heap, finished);
    }
    signal(SIGXFSZ, handler);
    fixture_heap_free(&heap);
}

static void write_sample(const char *path, const struct fixture_heap *heap)
{
    int64_t id;
    struct snapshot snapshot;
    struct store *store = fixture_record(path, &id);
    struct class_field field = {8, "next"};
    MUST(class_set_layout(store, id, 3, &(struct class_layout){0, 0, &field, 1}, &fixture_error));
    MUST(fixture_heap_write(store, id, heap, &snapshot, &fixture_error));
    for (int64_t i = 1; i <= 5; i++)
        fixture_census(store, id, true, (struct class_stat[]){{1, 9, 90, i, i}, {2, i, 300, 0, 0}},
                       2);
    MUST(recording_add_checkpoint(store, id, "Start", 123456, &fixture_error));
    MUST(fixture_heap_write(store, id, heap, &snapshot, &fixture_error));
    fixture_close(store);
}

#define EVERY_FIGURE                                                                               \
    "SELECT * FROM class_stats ORDER BY 1, 2; SELECT * FROM roots; SELECT * FROM checkpoints;"     \
    "SELECT * FROM recordings; SELECT snapshot_id, time_ns, total_bytes, is_full FROM snapshots;"  \
    "SELECT count(*), sum(size), max(address), max(class) FROM objects;"                           \
    "SELECT sum(to_id), count(field) FROM refs; SELECT max(value) FROM strings"

/* False when the damage is noticed. Whatever is read must be right. */
static bool reads_as(const char *path, const struct fixture_heap *heap, const char *expected)
{
    struct store *store;
    if (!store_open(path, STORE_READ, &store, &fixture_error))
        return false;
    bool ok = fixture_heap_check(store, 1, heap, &fixture_error);
    if (sql_register(store, &fixture_error)) {
        const char *rows = fixture_rows(store, EVERY_FIGURE);
        bool has_failed = strstr(rows, "error: ") != NULL;
        CU_ASSERT(has_failed || strcmp(rows, expected) == 0);
        ok &= !has_failed;
    } else {
        ok = false;
    }
    fixture_close(store);
    return ok;
}

static char *read_every_figure(const char *path)
{
    struct store *store = fixture_read(path);
    MUST(sql_register(store, &fixture_error));
    char *rows = strdup(fixture_rows(store, EVERY_FIGURE));
    REQUIRE(rows && !strstr(rows, "error: "));
    fixture_close(store);
    return rows;
}

static void changed_bytes_give_an_error_or_the_right_answer(void)
{
    struct fixture_heap heap = fixture_heap_make(6, 400);
    const char *path = scratch_path("flipped"), *wanted = getenv("HEAPDB_DAMAGE_TRIALS");
    size_t size, noticed = 0, trials = wanted ? strtoul(wanted, NULL, 10) : 300;
    write_sample(path, &heap);
    char *expected = read_every_figure(path), *bytes = fixture_load(path, &size);
    uint64_t seed = 2;
    for (size_t trial = 0; trial < trials; trial++) {
        /* By page first, so that the schema's text does not take most of the hits. */
        size_t page = seeded_random(&seed) % (size / PAGE_SIZE) * PAGE_SIZE, at = page;
        for (int tries = 0; tries < 5000 && (tries == 0 || bytes[at] == 0); tries++)
            at = page + seeded_random(&seed) % PAGE_SIZE;
        char original = bytes[at];
        bytes[at] = (char)(original ^ 1 << seeded_random(&seed) % 8);
        fixture_save(path, bytes, size);
        noticed += !reads_as(path, &heap, expected);
        bytes[at] = original;
    }
    CU_ASSERT(noticed > trials / 4);
    free(bytes);
    free(expected);
    fixture_heap_free(&heap);
}

static void a_file_cut_off_anywhere_is_refused(void)
{
    struct fixture_heap heap = fixture_heap_make(6, 400);
    const char *path = scratch_path("cut");
    size_t size;
    write_sample(path, &heap);
    char *bytes = fixture_load(path, &size);
    for (size_t cut = PAGE_SIZE / 4; cut < size; cut += PAGE_SIZE / 4) {
        fixture_save(path, bytes, size - cut);
        CU_ASSERT(fixture_refuses(path, STORE_READ, "is damaged"));
        CU_ASSERT(fixture_refuses(path, STORE_APPEND, "is damaged"));
    }
    free(bytes);
    fixture_heap_free(&heap);
}

static void hostile_rows_and_definitions_are_refused(void)
{
    static const char *const changes[] = {
        ("DROP VIEW snapshots; CREATE VIEW snapshots AS WITH RECURSIVE r(snapshot_id) AS"
         " (VALUES (1) UNION ALL SELECT 1 FROM r) SELECT * FROM r"),
        "DROP TABLE chunks",
        "UPDATE chunks SET raw_size = 1 << 31",
        "UPDATE chunks SET row_count = 1 << 30",
        "UPDATE chunks SET data = zeroblob(3000000) WHERE kind = 1",
        "UPDATE chunks SET data = '' WHERE kind = 2",
        "UPDATE chunks SET first_address = first_address + 8 WHERE kind = 0",
        "DELETE FROM chunks WHERE kind = 2",
        "UPDATE snapshot_rows SET stored_object_count = 1 << 40",
        "UPDATE snapshot_rows SET total_bytes = total_bytes + 0.5",
        "UPDATE classes SET class_id = 1 << 40 WHERE class_id = 12",
        "UPDATE classes SET class = 'Other' WHERE class_id = 2",
        "DELETE FROM classes WHERE class_id = 2",
        "UPDATE class_fields SET byte_offset = 16",
        "UPDATE class_changes SET live_count = live_count + 1 WHERE snapshot_id = 3",
        "UPDATE class_changes SET freed_count = -1 WHERE freed_count IS NULL",
        "DELETE FROM class_changes WHERE snapshot_id = 4 AND class_id = 2",
        "UPDATE root_rows SET object_id = object_id + 1",
        "UPDATE checkpoints SET time_ns = 5",
    };
    struct fixture_heap heap = fixture_heap_make(6, 400);
    const char *path = scratch_path("hostile");
    for (size_t i = 0; i < COUNT_OF(changes); i++) {
        remove(path);
        write_sample(path, &heap);
        fixture_tamper(path, changes[i]);
        CU_ASSERT(!reads_as(path, &heap, "") && strstr(fixture_error.message, "is damaged"));
    }
    fixture_heap_free(&heap);
}

static void a_planted_trigger_never_runs(void)
{
    int64_t recording_id;
    const char *path = scratch_path("trigger");
    fixture_close(fixture_record(path, &recording_id));
    fixture_tamper(path, "CREATE TRIGGER t AFTER INSERT ON recordings"
                         " BEGIN DELETE FROM recordings; END");
    struct store *store = fixture_record(path, &recording_id);
    ASSERT_ROWS(store, "SELECT count(*) FROM recordings", "2;");
    fixture_close(store);
}

static void a_statement_is_refused_only_when_it_reads_a_damaged_part(void)
{
    struct fixture_heap heap = fixture_heap_make(6, 400);
    const char *path = scratch_path("part");
    sqlite3_stmt *rows;
    write_sample(path, &heap);
    fixture_tamper(path, "UPDATE checkpoints SET time_ns = 5");
    struct store *store = fixture_read(path);
    CU_ASSERT(!store_prepare(store, "SELECT time_ns FROM checkpoints", &rows, &fixture_error));
    MUST(store_prepare(store, "SELECT * FROM class_stats", &rows, &fixture_error));
    sqlite3_finalize(rows);
    fixture_close(store);
    fixture_heap_free(&heap);
}

static void merging_saves_the_whole_snapshots_of_a_damaged_file(void)
{
    struct fixture_heap heap = fixture_heap_make(6, 400);
    const char *path = scratch_path("salvaged");
    write_sample(path, &heap);
    fixture_tamper(path, "UPDATE chunks SET data = x'00' WHERE snapshot_id = 1 AND kind = 2;"
                         "UPDATE class_changes SET freed_bytes = 9 WHERE snapshot_id = 3");
    struct store *target, *source = fixture_read(path);
    struct merge_totals totals = {0};
    MUST(store_open("target", STORE_TEMPORARY, &target, &fixture_error));
    CU_ASSERT(!store_merge(target, source, false, &(struct merge_totals){0}, &fixture_error));
    ASSERT_ROWS(target, "SELECT count(*) FROM recordings", "0;");
    MUST(store_merge(target, source, true, &totals, &fixture_error));
    CU_ASSERT(totals.snapshots == 5 && totals.damaged_parts == 2);
    MUST(fixture_heap_check(target, 5, &heap, &fixture_error));
    fixture_close(source);
    fixture_close(target);
    fixture_heap_free(&heap);
}

CU_TestInfo damage_tests[] = {
    {"a kill at any moment leaves every finished snapshot and no half one",
     a_kill_at_any_moment_leaves_every_finished_snapshot_and_no_half_one},
    {"a full disk is named and loses only the snapshot being written",
     a_full_disk_is_named_and_loses_only_the_snapshot_being_written},
    {"a write that the system refuses loses no finished snapshot",
     a_write_that_the_system_refuses_loses_no_finished_snapshot},
    {"changed bytes give an error or the right answer",
     changed_bytes_give_an_error_or_the_right_answer},
    {"a file cut off anywhere is refused", a_file_cut_off_anywhere_is_refused},
    {"hostile rows and definitions are refused", hostile_rows_and_definitions_are_refused},
    {"a planted trigger never runs", a_planted_trigger_never_runs},
    {"a statement is refused only when it reads a damaged part",
     a_statement_is_refused_only_when_it_reads_a_damaged_part},
    {"merging saves the whole snapshots of a damaged file",
     merging_saves_the_whole_snapshots_of_a_damaged_file},
    CU_TEST_INFO_NULL,
};
