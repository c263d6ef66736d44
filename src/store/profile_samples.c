#include "store/profile_samples.h"

#include <string.h>
#include <xxhash.h>

#include "store/older.h"
#include "store/profile_lines.h"

static uint64_t mix(uint64_t hash, int64_t value)
{
    hash = (hash ^ (uint64_t)value) * 0x9E3779B97F4A7C15u;
    hash = (hash ^ hash >> 32) * 0xD6E8FEB86659FD93u;
    return hash ^ hash >> 32;
}

static int64_t hash_frames(const struct allocation_sample *sample)
{
    uint64_t hash = sample->frame_count;
    for (size_t i = 0; i < sample->frame_count; i++) {
        const struct sample_frame *frame = &sample->frames[i];
        hash = mix(mix(hash, frame->method_id), frame->address);
        hash = mix(mix(hash, frame->line), (int64_t)frame->awaited);
        if (frame->file)
            hash = XXH3_64bits_withSeed(frame->file, strlen(frame->file), hash);
    }
    return (int64_t)(hash >> 1);
}

static bool add_frame(struct store *store, int64_t stack_id, size_t depth,
                      const struct sample_frame *frame, int64_t time_ns, struct error *error)
{
    struct sql_values values =
        VALUES(sql_integer(stack_id), sql_integer((int64_t)depth), sql_nullable(frame->method_id),
               sql_nullable(frame->address),
               sql_nullable(frame->address == QUERY_NULL ? QUERY_NULL : time_ns),
               sql_text(frame->file), sql_nullable(frame->file ? frame->line : QUERY_NULL));
    return query_values(store,
                        "INSERT INTO frames (stack_id, depth, method_id, address, time_ns, file,"
                        "  line) VALUES (?, ?, ?, ?, ?, ?, ?)",
                        values, NULL, error) &&
           (!frame->awaited ||
            awaited_lines_add(store, stack_id, depth, frame->awaited, time_ns, error));
}

bool samples_intern_stack(struct store *store, int64_t recording_id,
                          const struct allocation_sample *sample, int64_t *stack_id,
                          struct error *error)
{
    const struct query_numbers *key = NUMBERS(recording_id, hash_frames(sample));
    struct query_row row;
    if (!query_numbers(store, "SELECT stack_id FROM stacks WHERE recording_id = ? AND hash = ?",
                       key, &row, error))
        return false;
    *stack_id = row.values[0];
    if (row.found)
        return true;
    if (!query_numbers(store, "INSERT INTO stacks (recording_id, hash) VALUES (?, ?)", key, NULL,
                       error))
        return false;
    *stack_id = sqlite3_last_insert_rowid(store_db(store));
    for (size_t depth = 0; depth < sample->frame_count; depth++)
        if (!add_frame(store, *stack_id, depth, &sample->frames[depth], sample->time_ns, error))
            return false;
    return true;
}

bool samples_add(struct store *store, int64_t recording_id, const struct allocation_sample *sample,
                 struct error *error)
{
    int64_t stack_id;
    return older_migrate(store, error) &&
           samples_intern_stack(store, recording_id, sample, &stack_id, error) &&
           query_numbers(store,
                         "INSERT INTO allocation_samples (recording_id, time_ns, class_id,"
                         "  stack_id, count, bytes, is_estimate) VALUES (?, ?, ?, ?, ?, ?, ?)",
                         NUMBERS(recording_id, sample->time_ns, sample->class_id, stack_id,
                                 sample->count, sample->bytes, sample->is_estimate),
                         NULL, error);
}

bool samples_add_loss(struct store *store, int64_t recording_id, const struct profile_loss *loss,
                      struct error *error)
{
    struct sql_values values = VALUES(sql_integer(recording_id), sql_text(loss->cause),
                                      sql_integer(loss->time_ns), sql_nullable(loss->count),
                                      sql_nullable(loss->bytes), sql_nullable(loss->code_events));
    return query_values(store,
                        "INSERT INTO profile_losses"
                        " (recording_id, cause, time_ns, count, bytes, code_events)"
                        " VALUES (?1, ?2, ?3, ?4, ?5, ?6) ON CONFLICT DO UPDATE"
                        " SET time_ns = max(time_ns, ?3), count = count + ?4, bytes = bytes + ?5,"
                        "  code_events = code_events + ?6",
                        values, NULL, error);
}
