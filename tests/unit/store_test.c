#include <string.h>

#include "base/array.h"
#include "store/cache.h"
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

CU_TestInfo store_tests[] = {
    {"heaps of any size read back as written", heaps_of_any_size_read_back_as_written},
    CU_TEST_INFO_NULL,
};
