#include "store/verify.h"

#include <stdlib.h>
#include <sys/stat.h>

#include "base/array.h"
#include "store/cache.h"
#include "store/checksum.h"
#include "store/internal.h"

enum {
    LARGE_FILE_BYTES = 4 << 20,
    MAX_LIVE_SNAPSHOTS = 20000, /* checking more would hold up each query of a growing file */
};

struct census_sum {
    int64_t recording_id, snapshot_id;
    uint32_t expected;
    uint32_t live_change, freed; /* since the recording's previous snapshot; of this one */
    bool has_freed;
};

struct census_check {
    struct store *store;
    struct census_sum *sums; /* by recording, then by snapshot */
    size_t count, capacity;
    int64_t previous_key[3];
    uint32_t previous_live;
    int64_t root_count;
};

static bool check_live_samples(struct store *store, int64_t snapshot_id, struct error *error)
{
    struct live_sample *samples;
    size_t count;
    bool ok = snapshot_live_samples(store, snapshot_id, &samples, &count, error);
    free(samples);
    return ok;
}

static bool check_memory(struct store *store, const struct snapshot_row *row, struct error *error)
{
    struct process_memory memory;
    if (row->memory_checksum == UNMEASURED)
        return true;
    bool ok = memory_rows_read(store, row, &memory, error);
    process_memory_clear(&memory);
    return ok;
}

static bool add_snapshot(void *context, const struct snapshot_row *row, struct error *error)
{
    struct census_check *check = context;
    const struct snapshot *snapshot = &row->snapshot;
    if (!array_reserve(&check->sums, &check->capacity, check->count + 1, error))
        return false;
    check->sums[check->count++] = (struct census_sum){.recording_id = snapshot->recording_id,
                                                      .snapshot_id = snapshot->snapshot_id,
                                                      .expected = (uint32_t)row->census_checksum,
                                                      .has_freed = snapshot->has_freed};
    struct root *roots = NULL;
    size_t root_count = 0;
    bool ok = !snapshot->is_full ||
              snapshot_roots(check->store, snapshot->snapshot_id, &roots, &root_count, error);
    check->root_count += (int64_t)root_count;
    free(roots);
    return ok && check_memory(check->store, row, error) &&
           (snapshot->live_sample_count == UNMEASURED ||
            check_live_samples(check->store, snapshot->snapshot_id, error));
}

static int compare_sums(const void *left, const void *right)
{
    const struct census_sum *a = left, *b = right;
    if (a->recording_id != b->recording_id)
        return a->recording_id < b->recording_id ? -1 : 1;
    return (a->snapshot_id > b->snapshot_id) - (a->snapshot_id < b->snapshot_id);
}

/* The recording's first snapshot from this id on, or NULL. */
static struct census_sum *first_affected(const struct census_check *check, int64_t recording_id,
                                         int64_t snapshot_id)
{
    struct census_sum key = {.recording_id = recording_id, .snapshot_id = snapshot_id};
    size_t low = 0, high = check->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (compare_sums(&check->sums[middle], &key) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low < check->count && check->sums[low].recording_id == recording_id ? &check->sums[low]
                                                                               : NULL;
}

static bool add_change(void *context, sqlite3_stmt *row, struct error *error)
{
    struct census_check *check = context;
    bool is_plain = row_has_figures(row, 7);
    int64_t key[3] = {row_figure(row, 0), row_figure(row, 1), row_figure(row, 2)};
    bool is_same_class = key[0] == check->previous_key[0] && key[1] == check->previous_key[1];
    if (!is_plain || key[2] < 1 || key[1] > MAX_CLASS_ID ||
        (is_same_class && key[2] <= check->previous_key[2]))
        return store_damaged(check->store, "a class has impossible figures", error);
    struct class_stat stat = {(uint32_t)key[1], row_figure(row, 3), row_figure(row, 4),
                              row_figure(row, 5), row_figure(row, 6)};
    uint32_t live = census_live_checksum(&stat);
    struct census_sum *sum = first_affected(check, key[0], key[2]);
    if (sum) {
        sum->live_change += live - (is_same_class ? check->previous_live : 0);
        if (sum->snapshot_id == key[2])
            sum->freed += census_freed_checksum(&stat, sum->has_freed);
    }
    memcpy(check->previous_key, key, sizeof key);
    check->previous_live = live;
    return true;
}

/* All censuses in one pass over the changes, which are reached as `class_stats` reaches them. */
static bool check_censuses(struct census_check *check, struct error *error)
{
    if (!snapshot_row_each(check->store, add_snapshot, check, error))
        return false;
    if (check->count == 0)
        return true;
    qsort(check->sums, check->count, sizeof *check->sums, compare_sums);
    if (!store_each(check->store,
                    "SELECT c.recording_id, c.class_id, snapshot_id, live_count, live_bytes,"
                    " freed_count, freed_bytes"
                    " FROM recording_classes m CROSS JOIN classes USING (class_id)"
                    " CROSS JOIN class_changes c USING (recording_id, class_id)",
                    NO_VALUES, add_change, check, error))
        return false;
    uint32_t live = 0;
    for (size_t i = 0; i < check->count; i++) {
        const struct census_sum *sum = &check->sums[i];
        if (i > 0 && sum->recording_id != check->sums[i - 1].recording_id)
            live = 0;
        live += sum->live_change;
        if (live + sum->freed != sum->expected)
            return snapshot_damaged(check->store, sum->snapshot_id, "class figures", error);
    }
    return true;
}

static bool expect_ok(void *store, sqlite3_stmt *row, struct error *error)
{
    const char *verdict = row_text(row, 0);
    return (verdict && strcmp(verdict, "ok") == 0) ||
           store_damaged(store, "a table and its index disagree", error);
}

static bool verify_snapshots(struct store *store, struct error *error)
{
    struct class_catalog *names = NULL;
    struct census_check check = {.store = store};
    int64_t root_count;
    bool ok =
        store_each(store, "PRAGMA main.integrity_check(snapshot_rows)", NO_VALUES, expect_ok, store,
                   error) &&
        store_each(store, "PRAGMA main.integrity_check(classes)", NO_VALUES, expect_ok, store,
                   error) &&
        class_catalog_load(store, 0, &names, error) && check_censuses(&check, error) &&
        store_number(store, "SELECT count(*) FROM root_rows", NO_VALUES, &root_count, error) &&
        (root_count == check.root_count || store_damaged(store, "a root has no snapshot", error));
    class_catalog_free(names);
    free(check.sums);
    return ok;
}

bool verify_everything(struct store *store, struct error *error)
{
    return verify_snapshots(store, error) && recording_verify_all(store, error);
}

/* A stand-in snapshot that names, in the cache, a large file at rest as it is now. */
static bool name_file_state(struct store *store, struct snapshot *name)
{
    struct stat file;
    const char *path = sqlite3_db_filename(store->db, "main");
    if (store->log_at_open.exists || store->mapping || !path || stat(path, &file) != 0 ||
        file.st_size < LARGE_FILE_BYTES)
        return false;
    int64_t state[] = {(int64_t)file.st_dev, (int64_t)file.st_ino, file.st_size,
                       file.st_ctim.tv_sec, file.st_ctim.tv_nsec};
    XXH128_hash_t hash = XXH3_128bits(state, sizeof state);
    *name = (struct snapshot){0};
    memcpy(name->uuid, &hash, sizeof name->uuid);
    return true;
}

static bool verify_part(struct store *store, enum file_part part, struct error *error)
{
    const char *kind = part == PART_SNAPSHOTS ? "whole-snapshots-1" : "whole-recordings-1";
    struct snapshot name;
    bool is_named = name_file_state(store, &name);
    struct cache_entry *verdict = is_named ? cache_open(&name, kind, NULL, 0) : NULL;
    if (verdict) {
        cache_close(verdict);
        return true;
    }
    int64_t count = 0;
    if (store->log_at_open.exists &&
        !store_number(store, "SELECT max(snapshot_id) FROM snapshot_rows", NO_VALUES, &count,
                      error))
        return false;
    if (count > MAX_LIVE_SNAPSHOTS)
        return true;
    if (!(part == PART_SNAPSHOTS ? verify_snapshots : recording_verify_all)(store, error))
        return false;
    if (is_named)
        cache_save(store, &name, kind, NULL, 0);
    return true;
}

bool store_verify(struct store *store, unsigned parts, struct error *error)
{
    for (unsigned part = 1; store->mode == STORE_READ && part < PART_ALL; part *= 2) {
        if (!(parts & part & ~store->verified_parts))
            continue;
        if (!store_begin(store, error) ||
            !store_finish(store, verify_part(store, (enum file_part)part, error), error))
            return false;
        store->verified_parts |= part;
    }
    return true;
}

/* Looking at a summary or a recording's row is too common to make every other row a condition. */
static int note_table(void *context, int action, const char *table, const char *column,
                      const char *database, const char *view)
{
    (void)column, (void)database, (void)view;
    struct store *store = context;
    if (action != SQLITE_READ || !table)
        return SQLITE_OK;
    if (strcmp(table, "class_changes") == 0 || strcmp(table, "root_rows") == 0 ||
        strcmp(table, "live_samples") == 0 || strcmp(table, "memory_rows") == 0)
        store->touched_parts |= PART_SNAPSHOTS;
    for (const struct recording_table *known = recording_tables; known->name; known++)
        if (known->sealed_columns && strcmp(table, known->name) == 0)
            store->touched_parts |= PART_RECORDINGS;
    return SQLITE_OK;
}

void verify_on_prepare(struct store *store)
{
    sqlite3_set_authorizer(store->db, note_table, store);
}

bool store_prepare(struct store *store, const char *sql, sqlite3_stmt **statement,
                   struct error *error)
{
    store->touched_parts = 0;
    if (store_compile(store, sql, statement, error) &&
        store_verify(store, store->touched_parts, error))
        return true;
    sqlite3_finalize(*statement);
    *statement = NULL;
    return false;
}
