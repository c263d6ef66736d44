#include "store/calls.h"

#include <lz4.h>
#include <stdlib.h>

#include "base/array.h"
#include "store/checksum.h"
#include "store/internal.h"

enum { MAX_RAW_BYTES = (UINT16_MAX + 1) * CALL_MAX_NAME_BYTES };

struct call_buffers {
    struct call_columns columns;
    uint32_t count, last_id;
    uint8_t raw[CALL_BLOCK_CAPACITY];
};

/* Each covers the one before, so that a lost block shows. */
static uint64_t block_checksum(uint64_t before, int64_t row_count, int64_t raw_size,
                               const void *data, size_t size)
{
    return XXH3_64bits_withSeed(data, size, before + CHECKSUM_OF(0, row_count, raw_size));
}

/* --- Writing --- */

static bool insert_block(struct call_writer *writer, uint32_t row_count, const void *raw,
                         size_t raw_size, struct error *error)
{
    int capacity = LZ4_compressBound((int)raw_size);
    char *data = malloc((size_t)capacity);
    if (!data)
        return error_no_memory(error);
    size_t size = (size_t)LZ4_compress_default(raw, data, (int)raw_size, capacity);
    writer->checksum = block_checksum(writer->checksum, row_count, (int64_t)raw_size, data, size);
    bool ok = store_run(writer->store,
                        "INSERT INTO call_blocks (snapshot_id, position, row_count, raw_size,"
                        " checksum, data) VALUES (?, ?, ?, ?, ?, ?)",
                        VALUES(sql_integer(writer->snapshot_id), sql_integer(writer->block_count),
                               sql_integer(row_count), sql_integer((int64_t)raw_size),
                               sql_integer((int64_t)writer->checksum), sql_blob(data, size)),
                        error);
    writer->block_count++;
    free(data);
    return ok;
}

static bool flush_notes(struct call_writer *writer, struct error *error)
{
    struct call_buffers *buffers = writer->buffers;
    uint32_t count = buffers->count;
    size_t size = call_block_encode(&buffers->columns, count, buffers->raw);
    buffers->count = 0;
    return insert_block(writer, count, buffers->raw, size, error);
}

bool call_writer_add(struct call_writer *writer, struct noted_object object, struct error *error)
{
    if (!writer->buffers && !(writer->buffers = calloc(1, sizeof *writer->buffers)))
        return error_no_memory(error);
    struct call_buffers *buffers = writer->buffers;
    if (object.object_id <= buffers->last_id)
        return error_set(error, "cannot store two notes on one object; their source is damaged");
    if (buffers->count == CALL_BLOCK_ROWS && !flush_notes(writer, error))
        return false;
    call_block_set_row(&buffers->columns, buffers->count++, object, buffers->last_id);
    buffers->last_id = object.object_id;
    return true;
}

bool call_writer_finish(struct call_writer *writer, const struct method_names *methods,
                        struct error *error)
{
    if (!writer->buffers)
        return true;
    size_t count = methods->capacity, size = 1;
    while (count && !methods->names[count - 1])
        count--;
    for (size_t i = 1; i < count; i++)
        size += (methods->names[i] ? strlen(methods->names[i]) : 0) + 1;
    char *raw = calloc(size, 1);
    if (!raw)
        return error_no_memory(error);
    char *at = raw + 1;
    for (size_t i = 1; i < count; i++)
        at = stpcpy(at, methods->names[i] ? methods->names[i] : "") + 1;
    bool ok = flush_notes(writer, error) && insert_block(writer, 0, raw, size, error);
    free(raw);
    return ok;
}

void call_writer_free(struct call_writer *writer)
{
    free(writer->buffers);
    writer->buffers = NULL;
}

bool call_writer_copy(struct call_writer writer, const struct snapshot_calls *calls,
                      struct error *error)
{
    bool ok = true;
    for (size_t i = 0; ok && i < calls->count; i++)
        ok = call_writer_add(&writer, calls->objects[i], error);
    ok = ok && call_writer_finish(&writer, &calls->methods, error);
    call_writer_free(&writer);
    return ok;
}

/* --- Reading --- */

struct loader {
    struct store *store;
    const struct snapshot *snapshot;
    struct snapshot_calls *calls;
    struct call_columns *columns;
    uint64_t checksum;
    bool has_names; /* they come last */
};

static bool damaged(const struct loader *loader, struct error *error)
{
    return snapshot_damaged(loader->store, loader->snapshot->snapshot_id,
                            "notes on tasks and delegates", error);
}

static bool read_notes(struct loader *loader, const uint8_t *raw, size_t size, size_t count,
                       struct error *error)
{
    struct snapshot_calls *calls = loader->calls;
    uint32_t last_id = calls->count ? calls->objects[calls->count - 1].object_id : 0;
    struct call_block block = {raw, size, count, last_id};
    if (!array_reserve(&calls->objects, &calls->capacity, calls->count + count, error))
        return false;
    if (!call_block_decode(block, (uint64_t)loader->snapshot->stored_object_count, loader->columns,
                           calls->objects + calls->count))
        return damaged(loader, error);
    calls->count += count;
    return true;
}

static bool read_names(struct loader *loader, const char *raw, size_t size, struct error *error)
{
    loader->has_names = true;
    return raw[size - 1] ? damaged(loader, error)
                         : method_names_decode(&loader->calls->methods, raw, size, error);
}

static bool read_block(void *context, sqlite3_stmt *row, struct error *error)
{
    struct loader *loader = context;
    int64_t count = sqlite3_column_int64(row, 0), raw_size = sqlite3_column_int64(row, 1);
    const char *data = sqlite3_column_blob(row, 3);
    int size = sqlite3_column_bytes(row, 3);
    if (!data || loader->has_names || count < 0 || count > CALL_BLOCK_ROWS || raw_size < 1 ||
        raw_size > MAX_RAW_BYTES)
        return damaged(loader, error);
    loader->checksum = block_checksum(loader->checksum, count, raw_size, data, (size_t)size);
    if (loader->checksum != (uint64_t)sqlite3_column_int64(row, 2))
        return damaged(loader, error);
    /* Columns are read a word at a time. */
    char *raw = calloc((size_t)raw_size + sizeof(uint64_t), 1);
    if (!raw)
        return error_no_memory(error);
    bool ok =
        LZ4_decompress_safe(data, raw, size, (int)raw_size) == raw_size || damaged(loader, error);
    ok = ok && (count ? read_notes(loader, (uint8_t *)raw, (size_t)raw_size, (size_t)count, error)
                      : read_names(loader, raw, (size_t)raw_size, error));
    free(raw);
    return ok;
}

bool snapshot_calls_load(struct store *store, const struct snapshot *snapshot,
                         struct snapshot_calls *calls, struct error *error)
{
    if (calls->is_loaded)
        return true;
    struct loader loader = {.store = store,
                            .snapshot = snapshot,
                            .calls = calls,
                            .columns = malloc(sizeof *loader.columns)};
    bool ok = (loader.columns || error_no_memory(error)) &&
              store_each(store,
                         "SELECT row_count, raw_size, checksum, data FROM call_blocks"
                         " WHERE snapshot_id = ?1 ORDER BY position",
                         VALUES(sql_integer(snapshot->snapshot_id)), read_block, &loader, error) &&
              (loader.has_names || !calls->count || damaged(&loader, error));
    free(loader.columns);
    if (!ok)
        snapshot_calls_free(calls);
    calls->is_loaded = ok;
    return ok;
}

void snapshot_calls_free(struct snapshot_calls *calls)
{
    free(calls->objects);
    method_names_free(&calls->methods);
    *calls = (struct snapshot_calls){0};
}

struct call_note snapshot_calls_note(const struct snapshot_calls *calls, uint32_t object_id)
{
    size_t at = array_count_below(calls->objects, calls->count, object_id, object_id);
    return at < calls->count && calls->objects[at].object_id == object_id ? calls->objects[at].note
                                                                          : (struct call_note){0};
}

const char *snapshot_calls_method(const struct snapshot_calls *calls, struct call_note note)
{
    return note.method && note.method < calls->methods.capacity ? calls->methods.names[note.method]
                                                                : NULL;
}
