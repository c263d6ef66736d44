#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/array.h"
#include "store_fixture.h"

static void heaps_of_any_size_read_back_as_written(void)
{
    static const size_t sizes[] = {0, 1, 2, 255, 257, 16383, 16384, 16385, 32768, 70001};
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path("heaps"), &recording_id);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        struct fixture_heap heap = fixture_heap_make(i, sizes[i]);
        struct snapshot snapshot;
        MUST(fixture_heap_write(store, recording_id, &heap, &snapshot, &fixture_error));
        CU_ASSERT_EQUAL(snapshot.snapshot_id, (int64_t)i + 1);
        MUST(fixture_heap_check(store, snapshot.snapshot_id, &heap, &fixture_error));
        fixture_heap_free(&heap);
    }
    fixture_close(store);
    store = fixture_read(scratch_path("heaps"));
    ASSERT_ROWS(store, "SELECT pid, started_at, ended_by FROM recordings",
                "42|2023-11-14T22:13:20.123Z|-;");
    ASSERT_ROWS(store, "SELECT sum(live_count) FROM class_stats WHERE snapshot_id = 10", "70001;");
    ASSERT_ROWS(store, "PRAGMA auto_vacuum; PRAGMA journal_mode", "2;delete;");
    fixture_close(store);
}

static void an_address_finds_the_object_around_it(void)
{
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path("find"), &recording_id);
    struct fixture_heap heap = fixture_heap_make(5, 33000);
    struct snapshot snapshot;
    struct object_reader *reader;
    MUST(fixture_heap_write(store, recording_id, &heap, &snapshot, &fixture_error));
    MUST(object_reader_open(store, &snapshot, &reader, &fixture_error));
    for (uint32_t id = 1; id <= heap.object_count; id++) {
        const struct object *object = &heap.objects[id - 1];
        uint64_t end = object->address + object->size;
        uint32_t first = 0, last = 0, after = 0;
        MUST(object_reader_find(reader, object->address, &first, &fixture_error) &&
             object_reader_find(reader, end - 1, &last, &fixture_error) &&
             object_reader_find(reader, end, &after, &fixture_error));
        CU_ASSERT(first == id && last == id && after == (object[1].address == end ? id + 1 : 0));
    }
    object_reader_close(reader);
    fixture_heap_free(&heap);
    fixture_close(store);
}

static void impossible_snapshots_are_refused_and_leave_nothing(void)
{
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path("impossible"), &recording_id);
    for (int fault = 0; fault < 4; fault++) {
        struct fixture_heap heap = fixture_heap_make(1, 17000);
        struct snapshot snapshot;
        if (fault == 0)
            heap.objects[16999].address = 8;
        else if (fault == 1)
            heap.objects[16999].size = MAX_OBJECT_SIZE + 1;
        else
            heap.refs[0].to_id = fault == 2 ? 17001 : 0;
        CU_ASSERT(!fixture_heap_write(store, recording_id, &heap, &snapshot, &fixture_error));
        fixture_heap_free(&heap);
    }
    ASSERT_ROWS(store, "SELECT 1 FROM snapshots; SELECT 2 FROM chunks; SELECT 3 FROM roots", "");
    fixture_close(store);
}

static void classes_differ_by_module_context_and_variant(void)
{
    static const struct class_name names[] = {{"A", NULL, NULL, 0}, {"A", "", NULL, 0},
                                              {"A", "m", NULL, 0},  {"A", NULL, "m", 0},
                                              {"A", "m", NULL, 1},  {"a", NULL, NULL, 0}};
    struct store *store;
    uint32_t id;
    MUST(store_open("classes", STORE_TEMPORARY, &store, &fixture_error));
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++) {
        MUST(class_intern(store, &names[i % COUNT_OF(names)], &id, &fixture_error));
        CU_ASSERT_EQUAL(id, i % COUNT_OF(names) + 1);
    }
    static char huge[MAX_NAME_SIZE + 2];
    memset(huge, 'x', MAX_NAME_SIZE + 1);
    CU_ASSERT(!class_intern(store, &(struct class_name){.name = huge}, &id, &fixture_error));
    fixture_close(store);
}

static void assert_refused_untouched(const char *path, const char *message_part)
{
    size_t size_before, size_after;
    char *before = fixture_load(path, &size_before);
    CU_ASSERT(fixture_refuses(path, STORE_READ, message_part));
    CU_ASSERT(fixture_refuses(path, STORE_APPEND, message_part));
    char *after = fixture_load(path, &size_after);
    CU_ASSERT(size_before == size_after && memcmp(before, after, size_before) == 0);
    CU_ASSERT(fixture_is_single_file(path));
    free(before);
    free(after);
}

static void foreign_and_newer_files_are_refused_untouched(void)
{
    int64_t recording_id;
    fixture_save(scratch_path("one byte"), "x", 1);
    assert_refused_untouched(scratch_path("one byte"), "not a heapdb file");
    fixture_tamper(scratch_path("other"), "PRAGMA journal_mode = WAL; CREATE TABLE t (x)");
    assert_refused_untouched(scratch_path("other"), "not a heapdb file");
    fixture_close(fixture_record(scratch_path("newer"), &recording_id));
    fixture_tamper(scratch_path("newer"), "PRAGMA user_version = 1000");
    assert_refused_untouched(scratch_path("newer"), "newer format (1000)");
    CU_ASSERT(fixture_refuses(scratch_path("missing"), STORE_READ, "No such file"));
    CU_ASSERT(fixture_refuses(scratch_path("missing/file"), STORE_APPEND, "cannot create"));
    CU_ASSERT(fixture_refuses(scratch_path("."), STORE_APPEND, "folder"));
    REQUIRE(mkfifo(scratch_path("pipe"), 0600) == 0);
    CU_ASSERT(fixture_refuses(scratch_path("pipe"), STORE_READ, "pipe"));
}

static void a_new_file_is_private_and_goes_when_it_stays_empty(void)
{
    int64_t recording_id;
    struct stat status;
    const char *name = "file:a ?%41#\xc3\xa9@1";
    struct store *store = fixture_record(scratch_path(name), &recording_id);
    CU_ASSERT(stat(scratch_path(name), &status) == 0 && (status.st_mode & 0777) == 0600);
    fixture_census(store, recording_id, false, &(struct class_stat){1, 1, 8, 0, 0}, 1);
    MUST(recording_discard(store, recording_id, &fixture_error));
    ASSERT_ROWS(store, "SELECT 1 FROM snapshots; SELECT 2 FROM class_changes", "");
    fixture_close(store);
    CU_ASSERT(access(scratch_path(name), F_OK) != 0);
}

static void append_censuses(const char *path, int64_t mark)
{
    int64_t recording_id;
    struct store *store = fixture_record(path, &recording_id);
    for (int64_t i = 1; i <= 50; i++)
        fixture_census(store, recording_id, false,
                       (struct class_stat[]){{1, mark, mark, 0, 0}, {2, i, i, 0, 0}}, 2);
    fixture_close(store);
}

static void processes_create_and_append_to_one_file_at_once(void)
{
    pid_t children[4];
    for (size_t i = 0; i < COUNT_OF(children); i++) {
        if ((children[i] = fixture_fork()) == 0) {
            append_censuses(scratch_path("shared"), (int64_t)i + 1);
            _exit(0);
        }
    }
    for (size_t i = 0; i < COUNT_OF(children); i++)
        CU_ASSERT(fixture_child_succeeded(children[i]));
    CU_ASSERT(fixture_is_single_file(scratch_path("shared")));
    struct store *store = fixture_read(scratch_path("shared"));
    ASSERT_ROWS(store,
                "SELECT sum(live_count) FROM class_stats JOIN snapshots USING (snapshot_id)"
                " GROUP BY recording_id ORDER BY 1",
                "1325;1375;1425;1475;");
    ASSERT_ROWS(store, "SELECT count(*), max(class_id) FROM classes", "12|12;");
    fixture_close(store);
}

static void a_reader_that_outlasts_the_recorder_leaves_one_file(void)
{
    int64_t recording_id;
    const char *path = scratch_path("outlasted");
    struct store *writer = fixture_record(path, &recording_id), *reader = fixture_read(path);
    fixture_census(writer, recording_id, false, NULL, 0);
    ASSERT_ROWS(reader, "SELECT count(*) FROM snapshots", "1;");
    ASSERT_ROWS(reader, "DELETE FROM metadata", "error: attempt to write a readonly database");
    fixture_close(writer);
    fixture_close(reader);
    CU_ASSERT(fixture_is_single_file(path));
    reader = fixture_read(path);
    ASSERT_ROWS(reader, "PRAGMA journal_mode; SELECT count(*) FROM snapshots", "delete;1;");
    fixture_close(reader);
}

/* Root may write anywhere, so it reads as nobody. */
static bool counts_snapshots_without_rights(const char *folder, const char *rows)
{
    pid_t child = fixture_fork();
    if (child != 0)
        return fixture_child_succeeded(child);
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/file", folder);
    REQUIRE(geteuid() != 0 || setuid(65534) == 0);
    struct store *store = fixture_read(path);
    bool ok = fixture_rows_are(store, "SELECT count(*) FROM snapshots", rows);
    fixture_close(store);
    _exit(!(ok && fixture_refuses(path, STORE_APPEND, "read-only")));
}

static void read_only_folders_are_read_and_left_as_they_were(void)
{
    enum { FINISHED, COPIED_WITHOUT_LOG, COPIED_WITH_LOG, CASE_COUNT };
    for (int kind = 0; kind < CASE_COUNT; kind++) {
        char folder[] = "/tmp/heapdb ?%XXXXXX", path[64], log[64], index[64];
        REQUIRE(mkdtemp(folder));
        snprintf(path, sizeof path, "%s/file", folder);
        snprintf(log, sizeof log, "%s/file-wal", folder);
        snprintf(index, sizeof index, "%s/file-shm", folder);
        pid_t recorder = fixture_fork();
        if (recorder == 0) {
            int64_t recording_id;
            struct store *store = fixture_record(path, &recording_id);
            fixture_census(store, recording_id, false, NULL, 0);
            if (kind == FINISHED)
                fixture_close(store);
            else if (kind == COPIED_WITHOUT_LOG)
                MUST(store_execute(store, "PRAGMA wal_checkpoint", &fixture_error));
            _exit(0);
        }
        REQUIRE(fixture_child_succeeded(recorder));
        unlink(index);
        if (kind == COPIED_WITHOUT_LOG)
            unlink(log);
        chmod(path, 0444);
        chmod(log, 0444);
        for (mode_t mode = 0555; mode <= 0777; mode += 0222) {
            chmod(folder, mode);
            CU_ASSERT(counts_snapshots_without_rights(folder, "1;"));
        }
        CU_ASSERT(unlink(path) == 0 && (kind != COPIED_WITH_LOG || unlink(log) == 0));
        CU_ASSERT(rmdir(folder) == 0);
    }
}

CU_TestInfo store_tests[] = {
    {"heaps of any size read back as written", heaps_of_any_size_read_back_as_written},
    {"an address finds the object around it", an_address_finds_the_object_around_it},
    {"impossible snapshots are refused and leave nothing",
     impossible_snapshots_are_refused_and_leave_nothing},
    {"classes differ by module context and variant", classes_differ_by_module_context_and_variant},
    {"foreign and newer files are refused untouched",
     foreign_and_newer_files_are_refused_untouched},
    {"a new file is private and goes when it stays empty",
     a_new_file_is_private_and_goes_when_it_stays_empty},
    {"processes create and append to one file at once",
     processes_create_and_append_to_one_file_at_once},
    {"a reader that outlasts the recorder leaves one file",
     a_reader_that_outlasts_the_recorder_leaves_one_file},
    {"read only folders are read and left as they were",
     read_only_folders_are_read_and_left_as_they_were},
    CU_TEST_INFO_NULL,
};
