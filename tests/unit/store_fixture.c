#include "store_fixture.h"

#include <CUnit/TestRun.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/array.h"

enum { ROOT_EVERY = 100, HUGE_ARRAY_ID = 20000, HUGE_ARRAY_LENGTH = 70000 };

struct error fixture_error;

bool fixture_succeeded(bool ok)
{
    if (!ok)
        fprintf(stderr, "%s\n", fixture_error.message);
    return ok;
}

struct store *fixture_record(const char *path, int64_t *recording_id)
{
    struct store *store;
    struct recording recording = {
        .pid = 42, .process_key = "key", .started_unix_ns = 1700000000123456789};
    MUST(store_open(path, STORE_APPEND, &store, &fixture_error));
    MUST(recording_begin(store, &recording, recording_id, &fixture_error));
    for (int i = 1; i <= FIXTURE_CLASS_COUNT; i++) {
        char name[32];
        uint32_t id;
        snprintf(name, sizeof name, "Class%d", i);
        MUST(class_intern(store, &(struct class_name){.name = name, .module = "app"}, &id,
                          &fixture_error));
    }
    return store;
}

struct store *fixture_read(const char *path)
{
    struct store *store;
    MUST(store_open(path, STORE_READ, &store, &fixture_error));
    return store;
}

void fixture_close(struct store *store)
{
    MUST(store_close(store, &fixture_error));
}

struct snapshot fixture_census(struct store *store, int64_t recording_id, bool has_freed,
                               const struct class_stat *stats, size_t count)
{
    struct snapshot_writer *writer;
    struct snapshot snapshot = snapshot_blank();
    snapshot.has_freed = has_freed;
    MUST(snapshot_writer_begin(store, recording_id, &writer, &fixture_error));
    MUST(snapshot_writer_commit(writer, &snapshot, stats, count, &fixture_error));
    return snapshot;
}

static void make_refs(struct fixture_heap *heap, uint32_t id, size_t *capacity, uint64_t *seed)
{
    uint32_t class_id = heap->objects[id - 1].class_id;
    size_t count = id == HUGE_ARRAY_ID ? HUGE_ARRAY_LENGTH
                   : class_id == 2     ? seeded_random(seed) % 40
                                       : (class_id - 1) % 3;
    MUST(array_reserve(&heap->refs, capacity, heap->ref_count + count + 1, &fixture_error));
    for (size_t i = 0; i < count; i++) {
        uint64_t random = seeded_random(seed);
        uint64_t target = class_id % 2 ? id + i : random;
        heap->refs[heap->ref_count++] =
            (struct ref){.from_id = id,
                         .to_id = (uint32_t)(target % heap->object_count + 1),
                         .slot = random % 97 == 0 ? SLOT_DEPENDENT : (int64_t)i + 1};
    }
}

struct fixture_heap fixture_heap_make(uint64_t seed, size_t object_count)
{
    struct fixture_heap heap = {.objects = calloc(object_count + 1, sizeof *heap.objects),
                                .object_count = object_count};
    REQUIRE(heap.objects);
    size_t ref_capacity = 0;
    uint64_t address = 0x7f0000001000;
    for (uint32_t id = 1; id <= object_count; id++) {
        uint64_t random = seeded_random(&seed);
        uint32_t class_id = (uint32_t)(random >> 40) % FIXTURE_CLASS_COUNT + 1;
        if (id == object_count / 4 * 3 + 1)
            address = 0xffff800000000000;
        if (random % 50 == 0)
            address += 8 * (random >> 20 & 0xfff);
        struct object *object = &heap.objects[id - 1];
        *object = (struct object){.address = address,
                                  .size = class_id <= 2 ? 22 + (random >> 8) % 300 : 8 * class_id,
                                  .class_id = class_id,
                                  .generation = id / 700 % 4,
                                  .space = (uint8_t)(id / 900 % 5)};
        if (id == HUGE_ARRAY_ID)
            object->size = (uint64_t)5 << 30;
        address += (object->size + 7) / 8 * 8;
        make_refs(&heap, id, &ref_capacity, &seed);
    }
    return heap;
}

void fixture_heap_free(struct fixture_heap *heap)
{
    free(heap->objects);
    free(heap->refs);
}

static struct string_value string_of(uint32_t id, char text[32])
{
    uint32_t size = (uint32_t)snprintf(text, 32, "text %u", id);
    return (struct string_value){id, size + id % 2, id * 0x9e3779b97f4a7c15, text, size};
}

static void count_classes(const struct fixture_heap *heap, struct class_stat *stats)
{
    for (uint32_t i = 0; i < FIXTURE_CLASS_COUNT; i++)
        stats[i] = (struct class_stat){i + 1, 0, 0, UNMEASURED, UNMEASURED};
    for (size_t i = 0; i < heap->object_count; i++) {
        stats[heap->objects[i].class_id - 1].live_count++;
        stats[heap->objects[i].class_id - 1].live_bytes += (int64_t)heap->objects[i].size;
    }
}

bool fixture_heap_write(struct store *store, int64_t recording_id, const struct fixture_heap *heap,
                        struct snapshot *snapshot, struct error *error)
{
    struct snapshot_writer *writer;
    bool ok = snapshot_writer_begin(store, recording_id, &writer, error);
    size_t next = 0;
    for (uint32_t id = 1; ok && id <= heap->object_count; id++) {
        ok = snapshot_writer_add_object(writer, &heap->objects[id - 1], error);
        for (; ok && next < heap->ref_count && heap->refs[next].from_id == id; next++)
            ok = snapshot_writer_add_ref(writer, heap->refs[next].to_id, heap->refs[next].slot,
                                         error);
        if (ok && heap->objects[id - 1].class_id == 1) {
            char text[32];
            struct string_value string = string_of(id, text);
            ok = snapshot_writer_add_string(writer, &string, error);
        }
        if (ok && id % ROOT_EVERY == 0)
            ok = snapshot_writer_add_root(writer, &(struct root){id, ROOT_STATIC, "Root", false},
                                          error);
    }
    if (!ok) {
        snapshot_writer_abandon(writer);
        return false;
    }
    struct class_stat stats[FIXTURE_CLASS_COUNT];
    count_classes(heap, stats);
    *snapshot = snapshot_blank();
    snapshot->is_full = true;
    return snapshot_writer_commit(writer, snapshot, stats, FIXTURE_CLASS_COUNT, error);
}

static bool check_objects(struct object_reader *reader, const struct fixture_heap *heap,
                          struct error *error)
{
    struct object_chunk chunk = {.count = 1};
    size_t seen = 0, wrong = 0;
    for (size_t index = 0; chunk.count > 0; index++) {
        if (!object_reader_objects(reader, index, &chunk, error))
            return false;
        REQUIRE(seen + chunk.count <= heap->object_count);
        for (uint32_t i = 0; i < chunk.count; i++) {
            const struct object *a = &chunk.objects[i], *b = &heap->objects[seen++];
            wrong += chunk.first_id + i != seen || a->address != b->address || a->size != b->size ||
                     a->class_id != b->class_id || a->generation != b->generation ||
                     a->space != b->space;
        }
    }
    CU_ASSERT(seen == heap->object_count && wrong == 0);
    return true;
}

static bool check_refs(struct object_reader *reader, const struct fixture_heap *heap,
                       struct error *error)
{
    struct ref_chunk chunk = {.count = 1};
    size_t seen = 0;
    for (size_t index = 0; chunk.count > 0; index++, seen += chunk.count) {
        if (!object_reader_refs(reader, index, &chunk, error))
            return false;
        REQUIRE(seen + chunk.count <= heap->ref_count);
        CU_ASSERT(!chunk.count ||
                  memcmp(chunk.refs, heap->refs + seen, chunk.count * sizeof *chunk.refs) == 0);
    }
    CU_ASSERT_EQUAL(seen, heap->ref_count);
    return true;
}

static bool check_strings(struct object_reader *reader, const struct fixture_heap *heap,
                          int64_t expected_count, struct error *error)
{
    struct string_chunk chunk = {.count = 1};
    int64_t right = 0;
    for (size_t index = 0; chunk.count > 0; index++) {
        if (!object_reader_strings(reader, index, &chunk, error))
            return false;
        for (uint32_t i = 0; i < chunk.count; i++) {
            char text[32];
            struct string_value a = chunk.strings[i], b = string_of(a.object_id, text);
            right += heap->objects[a.object_id - 1].class_id == 1 && a.length == b.length &&
                     a.hash == b.hash && a.text_size == b.text_size &&
                     memcmp(a.text, b.text, b.text_size) == 0;
        }
    }
    CU_ASSERT_EQUAL(right, expected_count);
    return true;
}

static bool check_roots(struct store *store, int64_t snapshot_id, const struct fixture_heap *heap,
                        struct error *error)
{
    struct root *roots;
    size_t count;
    if (!snapshot_roots(store, snapshot_id, &roots, &count, error))
        return false;
    CU_ASSERT_EQUAL(count, heap->object_count / ROOT_EVERY);
    for (size_t i = 0; i < count; i++)
        CU_ASSERT(roots[i].object_id % ROOT_EVERY == 0 && roots[i].kind == ROOT_STATIC &&
                  strcmp(roots[i].name, "Root") == 0);
    free(roots);
    return true;
}

static bool check_census(struct store *store, int64_t snapshot_id,
                         const struct class_stat *expected, struct error *error)
{
    struct class_stat *stats;
    size_t count, next = 0;
    if (!snapshot_class_stats(store, snapshot_id, &stats, &count, error))
        return false;
    for (size_t i = 0; i < FIXTURE_CLASS_COUNT; i++) {
        if (expected[i].live_count == 0)
            continue;
        CU_ASSERT(next < count && stats[next].class_id == expected[i].class_id &&
                  stats[next].live_count == expected[i].live_count &&
                  stats[next].live_bytes == expected[i].live_bytes);
        next++;
    }
    CU_ASSERT_EQUAL(next, count);
    free(stats);
    return true;
}

bool fixture_heap_check(struct store *store, int64_t snapshot_id, const struct fixture_heap *heap,
                        struct error *error)
{
    struct snapshot snapshot;
    struct object_reader *reader = NULL;
    struct class_stat stats[FIXTURE_CLASS_COUNT];
    count_classes(heap, stats);
    bool ok = snapshot_get(store, snapshot_id, &snapshot, error) &&
              object_reader_open(store, &snapshot, &reader, error) &&
              check_objects(reader, heap, error) && check_refs(reader, heap, error) &&
              check_strings(reader, heap, stats[0].live_count, error) &&
              check_roots(store, snapshot_id, heap, error) &&
              check_census(store, snapshot_id, stats, error);
    CU_ASSERT(!ok || snapshot.object_count == (int64_t)heap->object_count);
    object_reader_close(reader);
    return ok;
}

char *fixture_load(const char *path, size_t *size)
{
    struct stat status;
    FILE *file = fopen(path, "rb");
    REQUIRE(file && fstat(fileno(file), &status) == 0);
    *size = (size_t)status.st_size;
    char *bytes = malloc(*size + 1);
    REQUIRE(bytes && fread(bytes, 1, *size, file) == *size);
    fclose(file);
    return bytes;
}

void fixture_save(const char *path, const void *bytes, size_t size)
{
    unlink(path);
    FILE *file = fopen(path, "wb");
    REQUIRE(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

bool fixture_is_single_file(const char *path)
{
    static const char *const suffixes[] = {"", "-journal", "-wal", "-shm"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++) {
        char name[PATH_MAX];
        snprintf(name, sizeof name, "%s%s", path, suffixes[i]);
        if ((access(name, F_OK) == 0) != (i == 0))
            return false;
    }
    return true;
}

void fixture_tamper(const char *path, const char *sql)
{
    sqlite3 *db;
    REQUIRE(sqlite3_open(path, &db) == SQLITE_OK);
    REQUIRE(sqlite3_exec(db, sql, NULL, NULL, NULL) == SQLITE_OK);
    sqlite3_close(db);
}

bool fixture_refuses(const char *path, enum store_mode mode, const char *message_part)
{
    struct store *store;
    if (store_open(path, mode, &store, &fixture_error)) {
        fixture_close(store);
        return false;
    }
    return fixture_succeeded(strstr(fixture_error.message, message_part) != NULL);
}

int fixture_fork(void)
{
    fflush(NULL);
    pid_t pid = fork();
    REQUIRE(pid >= 0);
    if (pid == 0)
        CU_get_current_test()->pJumpBuf = NULL;
    return pid;
}

bool fixture_child_succeeded(int pid)
{
    int status;
    return waitpid(pid, &status, 0) == pid && status == 0;
}

static int append_row(void *text, int count, char **values, char **names)
{
    (void)names;
    for (int i = 0; i < count; i++)
        sqlite3_str_appendf(text, "%s%c", values[i] ? values[i] : "-", i + 1 < count ? '|' : ';');
    return 0;
}

const char *fixture_rows(struct store *store, const char *sql)
{
    static char *rows;
    sqlite3_str *text = sqlite3_str_new(NULL);
    if (sqlite3_exec(store_db(store), sql, append_row, text, NULL) != SQLITE_OK)
        sqlite3_str_appendf(text, "error: %s", sqlite3_errmsg(store_db(store)));
    char *finished = sqlite3_str_finish(text);
    free(rows);
    rows = strdup(finished ? finished : "");
    sqlite3_free(finished);
    REQUIRE(rows);
    return rows;
}

bool fixture_rows_are(struct store *store, const char *sql, const char *expected)
{
    const char *rows = fixture_rows(store, sql);
    if (strcmp(rows, expected) == 0)
        return true;
    fprintf(stderr, "%s\n  gave %.500s\n  not  %.500s\n", sql, rows, expected);
    return false;
}
