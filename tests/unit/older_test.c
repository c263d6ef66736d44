/* The released files under trial formats that add to every table. */
#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "sql/sql.h"
#include "store/merge.h"
#include "store/profile_samples.h"
#include "store/schema.h"
#include "store/verify.h"
#include "store_fixture.h"

#define GROW(table)                                                                                \
    "ALTER TABLE " table " ADD trial TEXT; ALTER TABLE " table " ADD seven NOT NULL DEFAULT 7;"

/* clang-format off */
static const char additions[] =
    GROW("recordings") GROW("metadata") GROW("checkpoints") GROW("classes") GROW("class_layouts")
    GROW("class_fields") GROW("recording_checksums") GROW("methods") GROW("code_ranges")
    GROW("stacks") GROW("frames") GROW("allocation_samples") GROW("profile_losses")
    GROW("snapshot_rows") GROW("recording_classes") GROW("class_changes") GROW("root_rows")
    GROW("chunks")
    "CREATE TABLE novelties (name TEXT); CREATE INDEX by_trial ON frames (trial);"
    "CREATE VIEW sevens AS SELECT DISTINCT seven FROM root_rows;";

#define CONTENTS                                                                                   \
    "SELECT count(*), sum(size) FROM objects WHERE class = 'Shop.Visitor';"                        \
    "SELECT count FROM allocations WHERE class = 'Shop.Visitor';"                                  \
    "SELECT max(live_count) FROM class_stats WHERE class = 'Shop.Visitor';"                        \
    "SELECT DISTINCT trial, seven FROM recordings; SELECT * FROM sevens; SELECT * FROM novelties"
/* clang-format on */

static const char expected_contents[] = "40000|640000;40000;40000;-|7;7;";

/* The real formats, and one more. Holds until the next call. */
static const struct schema *trial_schema(const char *script)
{
    static const char *scripts[64];
    static struct schema schema = {.scripts = scripts};
    memcpy(scripts, current_schema.scripts, (size_t)current_schema.version * sizeof *scripts);
    scripts[current_schema.version] = script;
    schema.version = current_schema.version + 1;
    return &schema;
}

static char *load_released(int64_t version, size_t *size)
{
    char path[PATH_MAX];
    const char *source = getenv("HEAPDB_SOURCE_DIR");
    snprintf(path, sizeof path, "%s/tests/formats/%d.heapdb", source ? source : ".", (int)version);
    return fixture_load(path, size);
}

static void copy_released(int64_t version, const char *name)
{
    size_t size;
    char *bytes = load_released(version, &size);
    fixture_save(scratch_path(name), bytes, size);
    free(bytes);
}

static bool is_as_released(int64_t version, const char *name)
{
    size_t size, released_size;
    char *bytes = fixture_load(scratch_path(name), &size);
    char *released = load_released(version, &released_size);
    bool is_same = size == released_size && memcmp(bytes, released, size) == 0;
    free(bytes);
    free(released);
    return is_same && fixture_is_single_file(scratch_path(name));
}

static struct store *open_trial(const char *name, enum store_mode mode)
{
    struct store *store;
    MUST(store_open_as(scratch_path(name), mode, trial_schema(additions), &store, &fixture_error));
    return store;
}

/* Gives the version of the file itself. */
static int64_t assert_whole(const char *name)
{
    int64_t version;
    struct store *store = open_trial(name, STORE_READ);
    MUST(store_verify(store, PART_ALL, &fixture_error));
    MUST(sql_register(store, &fixture_error));
    ASSERT_ROWS(store, CONTENTS, expected_contents);
    MUST(store_number(store, "PRAGMA user_version", NO_VALUES, &version, &fixture_error));
    fixture_close(store);
    return version;
}

static bool fails_its_checks(const char *name)
{
    struct store *store = open_trial(name, STORE_READ);
    bool ok = store_verify(store, PART_ALL, &fixture_error);
    fixture_close(store);
    return !ok && strstr(fixture_error.message, "checksum");
}

static int64_t begin_recording(struct store *store)
{
    int64_t id;
    MUST(recording_begin(store, &(struct recording){.pid = 42}, &id, &fixture_error));
    return id;
}

/* Writes to every table that a recorder writes to without an agent. */
static void append_everything(struct store *store, int64_t id)
{
    struct snapshot snapshot;
    struct fixture_heap heap = fixture_heap_make(1, 300);
    struct class_layout layout = {0, 0, &(struct class_field){8, "next"}, 1};
    struct sample_frame frame = {.method_id = QUERY_NULL, .address = 0x1000};
    struct allocation_sample sample = {
        .class_id = QUERY_NULL, .count = 1, .bytes = 8, .frames = &frame, .frame_count = 1};
    MUST(fixture_heap_write(store, id, &heap, &snapshot, &fixture_error));
    MUST(fixture_heap_check(store, snapshot.snapshot_id, &heap, &fixture_error));
    MUST(class_intern(store, &(struct class_name){.name = "New"}, &(uint32_t){0}, &fixture_error));
    MUST(class_set_layout(store, id, 1, &layout, &fixture_error));
    MUST(recording_set_metadata(store, id, "key", "value", &fixture_error));
    MUST(recording_add_checkpoint(store, id, "mark", 1, &fixture_error));
    MUST(samples_add(store, id, &sample, &fixture_error));
    fixture_heap_free(&heap);
}

static void an_older_file_is_read_in_place_in_the_newest_shape(void)
{
    for (int64_t version = 1; version <= current_schema.version; version++) {
        copy_released(version, "read");
        CU_ASSERT_EQUAL(assert_whole("read"), version);
        CU_ASSERT(is_as_released(version, "read"));
    }
    struct store *store = open_trial("read", STORE_READ);
    CU_ASSERT(strstr(sqlite3_db_filename(store_db(store), "main"), "/read") != NULL);
    ASSERT_ROWS(store, "SELECT DISTINCT type FROM sqlite_temp_schema", "view;");
    fixture_close(store);
}

static void a_migrated_file_keeps_its_seals_and_takes_new_rows(void)
{
    for (int64_t version = 1; version <= current_schema.version; version++) {
        copy_released(version, "grown");
        struct store *reader = open_trial("grown", STORE_READ);
        struct store *store = open_trial("grown", STORE_APPEND);
        append_everything(store, begin_recording(store));
        ASSERT_ROWS(store, "PRAGMA journal_mode", "wal;");
        fixture_close(store);
        MUST(sql_register(reader, &fixture_error));
        ASSERT_ROWS(reader, CONTENTS, expected_contents);
        fixture_close(reader);
        CU_ASSERT_EQUAL(assert_whole("grown"), current_schema.version + 1);
    }
}

static void a_write_that_fails_takes_the_migration_with_it(void)
{
    struct snapshot_writer *writer;
    copy_released(1, "failed");
    struct store *store = open_trial("failed", STORE_APPEND);
    MUST(store_begin(store, &fixture_error));
    append_everything(store, begin_recording(store));
    store_rollback(store);
    fixture_close(store);
    CU_ASSERT(is_as_released(1, "failed"));

    store = open_trial("failed", STORE_APPEND);
    int64_t id = begin_recording(store);
    MUST(snapshot_writer_begin(store, id, &writer, &fixture_error));
    snapshot_writer_abandon(writer);
    CU_ASSERT_EQUAL(assert_whole("failed"), 1);
    append_everything(store, id);
    fixture_close(store);
    CU_ASSERT_EQUAL(assert_whole("failed"), current_schema.version + 1);
}

static void a_migration_that_breaks_or_finds_a_broken_seal_is_refused(void)
{
    static const char *const scripts[] = {"ALTER TABLE frames ADD x; no such statement",
                                          "UPDATE allocation_samples SET bytes = bytes + 1"};
    struct store *store;
    copy_released(1, "refused");
    for (size_t i = 0; i < COUNT_OF(scripts); i++) {
        CU_ASSERT(!store_open_as(scratch_path("refused"), STORE_APPEND, trial_schema(scripts[i]),
                                 &store, &fixture_error));
        CU_ASSERT(is_as_released(1, "refused"));
    }
    fixture_tamper(scratch_path("refused"), "UPDATE snapshot_rows SET time_ns = 1");
    CU_ASSERT(fixture_refuses(scratch_path("refused"), STORE_APPEND, "damaged"));
}

static void added_columns_are_sealed_and_merged(void)
{
    struct merge_totals totals = {0};
    copy_released(1, "one");
    struct store *source = open_trial("one", STORE_READ), *store = open_trial("new", STORE_APPEND);
    MUST(store_merge(store, source, false, &totals, &fixture_error));
    MUST(store_execute(store, "UPDATE frames SET trial = 'x', seven = 8", &fixture_error));
    fixture_close(source);
    fixture_close(store);

    source = open_trial("new", STORE_READ);
    store = open_trial("copy", STORE_APPEND);
    MUST(store_merge(store, source, false, &totals, &fixture_error));
    ASSERT_ROWS(store, "SELECT DISTINCT trial, seven FROM frames", "x|8;");
    fixture_close(source);
    fixture_close(store);
    assert_whole("copy");

    fixture_tamper(scratch_path("new"), "UPDATE frames SET seven = 7");
    fixture_tamper(scratch_path("copy"), "UPDATE snapshot_rows SET gc_limit_bytes = 0");
    CU_ASSERT(fails_its_checks("new") && fails_its_checks("copy"));
}

static void a_chunk_of_an_unknown_kind_is_skipped(void)
{
    copy_released(1, "chunks");
    fixture_tamper(scratch_path("chunks"),
                   "INSERT INTO chunks SELECT NULL, snapshot_id, 99, 0, 0, 0, 0, 0, 0, 0, 'new'"
                   " FROM snapshot_rows WHERE is_full");
    assert_whole("chunks");
    fixture_tamper(scratch_path("chunks"), "UPDATE chunks SET kind = 98 WHERE kind = 2");
    struct store *store = fixture_read(scratch_path("chunks"));
    MUST(sql_register(store, &fixture_error));
    CU_ASSERT(strstr(fixture_rows(store, "SELECT count(*) FROM strings"), "damaged") != NULL);
    fixture_close(store);
}

CU_TestInfo older_tests[] = {
    {"an older file is read in place, in the newest shape",
     an_older_file_is_read_in_place_in_the_newest_shape},
    {"a migrated file keeps its seals and takes new rows",
     a_migrated_file_keeps_its_seals_and_takes_new_rows},
    {"a write that fails takes the migration with it",
     a_write_that_fails_takes_the_migration_with_it},
    {"a migration that breaks a seal, or finds one broken, is refused",
     a_migration_that_breaks_or_finds_a_broken_seal_is_refused},
    {"added columns are sealed and merged", added_columns_are_sealed_and_merged},
    {"a chunk of an unknown kind is skipped", a_chunk_of_an_unknown_kind_is_skipped},
    CU_TEST_INFO_NULL,
};
