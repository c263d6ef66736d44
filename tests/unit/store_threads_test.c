/* What is stored and read does not depend on the threads or on the processor's instructions. */
#include <string.h>

#include "base/cpu.h"
#include "store/chunk.h"
#include "store_fixture.h"

enum { CHUNK_COUNT = 14, OBJECT_COUNT = CHUNK_COUNT * OBJECTS_PER_CHUNK - 77 };

static void write_one_by_one(struct store *store, int64_t recording_id,
                             const struct fixture_heap *heap, const char *threads)
{
    struct snapshot snapshot;
    setenv("HEAPDB_THREADS", threads, 1);
    MUST(fixture_heap_write(store, recording_id, heap, &snapshot, &fixture_error));
}

static void write_in_place(struct store *store, int64_t recording_id,
                           const struct fixture_heap *heap)
{
    enum { BATCH = 1000 };
    struct snapshot_writer *writer;
    MUST(snapshot_writer_begin(store, recording_id, &writer, &fixture_error));
    for (size_t done = 0, next = 0; done < heap->object_count || next < heap->ref_count;) {
        struct row_room room;
        bool is_ref_next = next < heap->ref_count && heap->refs[next].from_id <= done;
        MUST(snapshot_writer_find_room(writer, is_ref_next ? NEEDS_REF : NEEDS_OBJECT, &room,
                                       &fixture_error));
        uint32_t objects = 0, refs = 0;
        while (objects < room.object_count && objects < BATCH && done < heap->object_count)
            room.objects[objects++] = heap->objects[done++];
        while (refs < room.ref_count && next < heap->ref_count && heap->refs[next].from_id <= done)
            room.refs[refs++] = heap->refs[next++];
        snapshot_writer_add_in_place(writer, objects, refs);
    }
    struct snapshot snapshot = snapshot_blank();
    MUST(snapshot_writer_commit(writer, &snapshot, NULL, 0, &fixture_error));
}

static void the_stored_bytes_are_the_same(void)
{
    int64_t recording_id;
    struct store *store = fixture_record(scratch_path("same.heapdb"), &recording_id);
    struct fixture_heap heap = fixture_heap_make(1, OBJECT_COUNT);
    bool has_avx2 = cpu_has_avx2;
    cpu_has_avx2 = false;
    write_one_by_one(store, recording_id, &heap, "1");
    MUST(fixture_heap_check(store, 1, &heap, &fixture_error));
    cpu_has_avx2 = has_avx2;
    write_one_by_one(store, recording_id, &heap, "2");
    MUST(fixture_heap_check(store, 2, &heap, &fixture_error));
    write_one_by_one(store, recording_id, &heap, "8");
    MUST(fixture_heap_check(store, 3, &heap, &fixture_error));
    write_in_place(store, recording_id, &heap);
    unsetenv("HEAPDB_THREADS");
    ASSERT_ROWS(store,
                "SELECT DISTINCT kind, copies FROM (SELECT kind, count(*) AS copies FROM chunks"
                " GROUP BY kind, position, first_id, last_id, row_count, first_address, raw_size,"
                " checksum, data) ORDER BY kind",
                "0|4;1|4;2|3;");
    fixture_close(store);
    fixture_heap_free(&heap);
}

static struct fixture_heap write_file(const char *path)
{
    int64_t recording_id;
    struct store *store = fixture_record(path, &recording_id);
    struct fixture_heap heap = fixture_heap_make(2, OBJECT_COUNT);
    write_one_by_one(store, recording_id, &heap, "4");
    fixture_close(store);
    return heap;
}

static struct object_reader *open_reader(struct store *store)
{
    struct object_reader *reader;
    MUST(object_reader_open(store, &(struct snapshot){.snapshot_id = 1}, &reader, &fixture_error));
    return reader;
}

static void a_scan_may_repeat_jump_and_end_early(void)
{
    static const size_t indexes[] = {0, 1, 2, 3, 4, 4, 5, 9, 1, 2, 3, 4, 5, 6};
    struct fixture_heap heap = write_file(scratch_path("jumps.heapdb"));
    struct store *store = fixture_read(scratch_path("jumps.heapdb"));
    struct object_reader *reader = open_reader(store);
    for (size_t i = 0; i < sizeof indexes / sizeof *indexes; i++) {
        struct object_chunk chunk;
        struct ref_chunk refs;
        MUST(object_reader_objects(reader, indexes[i], &chunk, &fixture_error));
        MUST(object_reader_refs(reader, i, &refs, &fixture_error));
        CU_ASSERT(chunk.objects[7].address ==
                  heap.objects[indexes[i] * OBJECTS_PER_CHUNK + 7].address);
    }
    object_reader_close(reader);
    unsetenv("HEAPDB_THREADS");
    fixture_close(store);
    fixture_heap_free(&heap);
}

static void damage_ahead_is_reported_at_its_chunk(void)
{
    struct fixture_heap heap = write_file(scratch_path("damaged.heapdb"));
    fixture_tamper(scratch_path("damaged.heapdb"),
                   "UPDATE chunks SET data = zeroblob(9) WHERE kind = 0 AND position = 10");
    struct store *store = fixture_read(scratch_path("damaged.heapdb"));
    struct object_reader *reader = open_reader(store);
    struct error error;
    struct object_chunk chunk;
    struct ref_chunk refs;
    size_t index = 0;
    while (object_reader_objects(reader, index, &chunk, &error) && chunk.count)
        index++;
    CU_ASSERT(index == 10 && strstr(error.message, "damaged"));
    for (index = 0; object_reader_refs(reader, index, &refs, &error) && refs.count;)
        index++;
    CU_ASSERT(index == object_reader_ref_chunk_of(reader, 10 * OBJECTS_PER_CHUNK + 1));
    object_reader_close(reader);
    unsetenv("HEAPDB_THREADS");
    fixture_close(store);
    fixture_heap_free(&heap);
}

CU_TestInfo store_threads_tests[] = {
    {"the stored bytes are the same", the_stored_bytes_are_the_same},
    {"a scan may repeat, jump and end early", a_scan_may_repeat_jump_and_end_early},
    {"damage ahead is reported at its chunk", damage_ahead_is_reported_at_its_chunk},
    CU_TEST_INFO_NULL,
};
