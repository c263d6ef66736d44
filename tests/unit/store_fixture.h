/* Files with known contents, for the suites of src/store and src/sql. */
#ifndef HEAPDB_TESTS_STORE_FIXTURE_H
#define HEAPDB_TESTS_STORE_FIXTURE_H

#include "store/classes.h"
#include "store/recording.h"
#include "store/snapshot_writer.h"
#include "suite.h"

enum { FIXTURE_CLASS_COUNT = 12 };

/* Where calls that are not meant to fail leave their message, which MUST prints. */
extern struct error fixture_error;
#define MUST(call) REQUIRE(fixture_succeeded(call))
bool fixture_succeeded(bool ok);

/* Appends a recording, and the classes "Class1" and up, which get those ids in a new file. */
struct store *fixture_record(const char *path, int64_t *recording_id);
struct store *fixture_read(const char *path);
void fixture_close(struct store *store);

struct snapshot fixture_census(struct store *store, int64_t recording_id, bool has_freed,
                               const struct class_stat *stats, size_t count);

/* A seeded heap with gaps, huge arrays, high addresses, strings and roots. */
struct fixture_heap {
    struct object *objects; /* `objects[0]` has id 1 */
    struct ref *refs;
    size_t object_count, ref_count;
};

struct fixture_heap fixture_heap_make(uint64_t seed, size_t object_count);
void fixture_heap_free(struct fixture_heap *heap);
/* Each object of class 1 is the string "text ID"; each hundredth object is the static "Root". */
bool fixture_heap_write(struct store *store, int64_t recording_id, const struct fixture_heap *heap,
                        struct snapshot *snapshot, struct error *error);
/* False when reading fails. Fails the test when what is read is not the heap. */
bool fixture_heap_check(struct store *store, int64_t snapshot_id, const struct fixture_heap *heap,
                        struct error *error);

/* A whole file, which the caller frees. */
char *fixture_load(const char *path, size_t *size);
void fixture_save(const char *path, const void *bytes, size_t size);
/* Whether no journal, log or log index lies beside the file. */
bool fixture_is_single_file(const char *path);
/* Changes a file behind the store's back. */
void fixture_tamper(const char *path, const char *sql);
bool fixture_refuses(const char *path, enum store_mode mode, const char *message_part);
/* In the child, a failed REQUIRE ends the process. */
int fixture_fork(void);
/* Waits for the child, and tells whether it exited with 0. */
bool fixture_child_succeeded(int pid);

/* A query's rows as "a|b;c|d;", with NULL as "-". Holds until the next call. */
const char *fixture_rows(struct store *store, const char *sql);
#define ASSERT_ROWS(store, sql, rows) CU_ASSERT(fixture_rows_are(store, sql, rows))
bool fixture_rows_are(struct store *store, const char *sql, const char *expected);

#endif
