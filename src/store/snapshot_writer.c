#include "store/snapshot_writer.h"

#include <stdlib.h>
#include <string.h>

#include "store/chunk_queue.h"
#include "store/internal.h"
#include "store/older.h"
#include "wire/varint.h"

struct snapshot_writer {
    struct store *store;
    int64_t snapshot_id, recording_id;
    struct chunk_queue *queue; /* a census needs none */
    union chunk_rows *rows[CHUNK_KIND_COUNT];
    uint32_t waiting[CHUNK_KIND_COUNT]; /* how many of those are filled */
    uint32_t waiting_text, waiting_cells, waiting_layout_bytes;
    uint32_t layout_count, last_value_id;
    uint32_t object_count, last_string_id;
    int64_t ref_count;
    uint64_t last_address;
    uint32_t highest_target, highest_class_id;
    uint32_t roots_checksum, chunks_checksum;
    bool has_live_samples;
    struct live_sample_sums live_samples;
    struct process_figures figures;
    int64_t memory_checksum, resident_bytes;
};

bool snapshot_writer_begin(struct store *store, int64_t recording_id,
                           struct snapshot_writer **writer, struct error *error)
{
    int64_t last_id;
    *writer = NULL;
    if (!store_begin(store, error))
        return false;
    if (!older_migrate(store, error) ||
        !store_number(store, "SELECT seq FROM sqlite_sequence WHERE name = 'snapshot_rows'",
                      NO_VALUES, &last_id, error) ||
        !(last_id < INT64_MAX - 1 || store_damaged(store, "its ids are used up", error)) ||
        !((*writer = calloc(1, sizeof **writer)) || error_no_memory(error))) {
        store_rollback(store);
        return false;
    }
    (*writer)->store = store;
    (*writer)->figures = snapshot_row_blank().figures;
    (*writer)->memory_checksum = (*writer)->resident_bytes = UNMEASURED;
    (*writer)->recording_id = recording_id;
    (*writer)->snapshot_id = last_id < 1 ? 1 : last_id + 1;
    return true;
}

static bool queue_chunk(struct snapshot_writer *writer, enum chunk_kind kind,
                        struct chunk_head head, struct error *error)
{
    head.row_count = writer->waiting[kind];
    writer->waiting[kind] = 0;
    return chunk_queue_add(writer->queue, kind, &head, error);
}

static bool flush_refs(struct snapshot_writer *writer, struct error *error)
{
    uint32_t count = writer->waiting[CHUNK_REFS];
    if (count == 0)
        return true;
    const struct ref *refs = writer->rows[CHUNK_REFS]->refs;
    struct chunk_head head = {.first_id = refs[0].from_id, .last_id = refs[count - 1].from_id};
    writer->ref_count += count;
    return queue_chunk(writer, CHUNK_REFS, head, error);
}

/* Their references go first, as those are encoded with the help of their owners. */
static bool flush_objects(struct snapshot_writer *writer, struct error *error)
{
    uint32_t count = writer->waiting[CHUNK_OBJECTS];
    if (count == 0)
        return true;
    struct chunk_head head = {.first_id = writer->object_count - count + 1,
                              .last_id = writer->object_count,
                              .first_address = writer->rows[CHUNK_OBJECTS]->objects[0].address};
    return flush_refs(writer, error) && queue_chunk(writer, CHUNK_OBJECTS, head, error);
}

static bool flush_strings(struct snapshot_writer *writer, struct error *error)
{
    uint32_t count = writer->waiting[CHUNK_STRINGS];
    if (count == 0)
        return true;
    const struct string_value *strings = writer->rows[CHUNK_STRINGS]->strings;
    struct chunk_head head = {.first_id = strings[0].object_id,
                              .last_id = strings[count - 1].object_id};
    writer->waiting_text = 0;
    return queue_chunk(writer, CHUNK_STRINGS, head, error);
}

static bool flush_values(struct snapshot_writer *writer, struct error *error)
{
    uint32_t count = writer->waiting[CHUNK_VALUES];
    if (count == 0)
        return true;
    const struct value_run *runs = writer->rows[CHUNK_VALUES]->runs;
    struct chunk_head head = {.first_id = runs[0].object_id, .last_id = runs[count - 1].object_id};
    writer->waiting_cells = 0;
    return queue_chunk(writer, CHUNK_VALUES, head, error);
}

static bool flush_layouts(struct snapshot_writer *writer, struct error *error)
{
    if (writer->waiting[CHUNK_VALUE_LAYOUTS] == 0)
        return true;
    struct chunk_head head = {
        .first_id = 1, .last_id = 1, .raw_size = writer->waiting_layout_bytes};
    writer->waiting_layout_bytes = 0;
    return queue_chunk(writer, CHUNK_VALUE_LAYOUTS, head, error);
}

static bool have_buffers(struct snapshot_writer *writer, struct error *error)
{
    return writer->queue || chunk_queue_open(writer->store, writer->snapshot_id, writer->rows,
                                             &writer->queue, error);
}

static bool refuse(const char *what, struct error *error)
{
    return error_set(error, "cannot store a snapshot with %s; its source is damaged", what);
}

bool snapshot_writer_find_room(struct snapshot_writer *writer, enum room_need need,
                               struct row_room *room, struct error *error)
{
    const uint32_t *waiting = writer->waiting;
    if (!have_buffers(writer, error) ||
        (need == NEEDS_OBJECT && waiting[CHUNK_OBJECTS] == OBJECTS_PER_CHUNK &&
         !flush_objects(writer, error)) ||
        (need == NEEDS_REF && waiting[CHUNK_REFS] == MAX_CHUNK_REFS && !flush_refs(writer, error)))
        return false;
    *room =
        (struct row_room){.objects = writer->rows[CHUNK_OBJECTS]->objects + waiting[CHUNK_OBJECTS],
                          .refs = writer->rows[CHUNK_REFS]->refs + waiting[CHUNK_REFS],
                          .targets = writer->rows[CHUNK_REFS]->targets + waiting[CHUNK_REFS],
                          .object_count = OBJECTS_PER_CHUNK - waiting[CHUNK_OBJECTS],
                          .ref_count = MAX_CHUNK_REFS - waiting[CHUNK_REFS]};
    return true;
}

void snapshot_writer_add_in_place(struct snapshot_writer *writer, uint32_t object_count,
                                  uint32_t ref_count)
{
    writer->waiting[CHUNK_REFS] += ref_count;
    writer->waiting[CHUNK_OBJECTS] += object_count;
    writer->object_count += object_count;
    if (object_count)
        writer->last_address =
            writer->rows[CHUNK_OBJECTS]->objects[writer->waiting[CHUNK_OBJECTS] - 1].address;
}

bool snapshot_writer_begin_finding(struct snapshot_writer *writer, const struct id_finder *finder,
                                   struct error *error)
{
    if (!have_buffers(writer, error))
        return false;
    chunk_queue_set_finder(writer->queue, finder);
    return true;
}

bool snapshot_writer_end_finding(struct snapshot_writer *writer, bool ok, uint64_t *dropped_count,
                                 struct error *error)
{
    ok = ok && flush_refs(writer, error) &&
         chunk_queue_finish(writer->queue, &writer->chunks_checksum, error);
    chunk_queue_set_finder(writer->queue, NULL);
    *dropped_count = chunk_queue_dropped_count(writer->queue);
    writer->ref_count -= (int64_t)*dropped_count;
    return ok;
}

bool snapshot_writer_add_object(struct snapshot_writer *writer, const struct object *object,
                                struct error *error)
{
    struct row_room room;
    if (writer->object_count == MAX_OBJECTS)
        return error_set(error, "a full snapshot holds at most %u objects; take a census instead",
                         MAX_OBJECTS);
    if (object->address < writer->last_address)
        return refuse("objects out of address order", error);
    if (object->class_id == 0 || object->size > MAX_OBJECT_SIZE ||
        object->generation > GENERATION_UNKNOWN || object->space > SPACE_UNKNOWN)
        return refuse("an impossible object", error);
    if (!snapshot_writer_find_room(writer, NEEDS_OBJECT, &room, error))
        return false;
    if (object->class_id > writer->highest_class_id)
        writer->highest_class_id = object->class_id;
    *room.objects = *object;
    snapshot_writer_add_in_place(writer, 1, 0);
    return true;
}

bool snapshot_writer_add_ref(struct snapshot_writer *writer, uint32_t to_id, int64_t slot,
                             struct error *error)
{
    struct row_room room;
    if (writer->object_count == 0 || to_id == 0)
        return refuse("a reference from or to no object", error);
    if (!snapshot_writer_find_room(writer, NEEDS_REF, &room, error))
        return false;
    if (to_id > writer->highest_target)
        writer->highest_target = to_id;
    *room.refs = (struct ref){.from_id = writer->object_count, .to_id = to_id, .slot = slot};
    snapshot_writer_add_in_place(writer, 0, 1);
    return true;
}

bool snapshot_writer_add_string(struct snapshot_writer *writer, const struct string_value *string,
                                struct error *error)
{
    if (writer->last_string_id == writer->object_count || string->text_size > MAX_STRING_TEXT_SIZE)
        return refuse("an impossible string", error);
    if ((writer->waiting[CHUNK_STRINGS] == MAX_CHUNK_STRINGS ||
         writer->waiting_text + string->text_size > MAX_CHUNK_TEXT) &&
        !flush_strings(writer, error))
        return false;
    union chunk_rows *rows = writer->rows[CHUNK_STRINGS];
    char *text = rows->text + writer->waiting_text;
    if (string->text_size > 0)
        memcpy(text, string->text, string->text_size);
    writer->waiting_text += string->text_size;
    struct string_value *copy = &rows->strings[writer->waiting[CHUNK_STRINGS]++];
    *copy = *string;
    copy->text = text;
    copy->object_id = writer->last_string_id = writer->object_count;
    return true;
}

bool snapshot_writer_add_value_layout(struct snapshot_writer *writer,
                                      const struct value_layout *layout, uint32_t *number,
                                      struct error *error)
{
    bool is_full = writer->waiting[CHUNK_VALUE_LAYOUTS] == MAX_CHUNK_RUNS ||
                   writer->waiting_layout_bytes + VARINT_MAX_SIZE + layout->size >
                       sizeof writer->rows[CHUNK_VALUE_LAYOUTS]->layouts;
    if (!have_buffers(writer, error) || (is_full && !flush_layouts(writer, error)))
        return false;
    uint8_t *start = writer->rows[CHUNK_VALUE_LAYOUTS]->layouts;
    uint8_t *end = mempcpy(varint_put(start + writer->waiting_layout_bytes, layout->size),
                           layout->bytes, layout->size);
    writer->waiting_layout_bytes = (uint32_t)(end - start);
    writer->waiting[CHUNK_VALUE_LAYOUTS]++;
    *number = writer->layout_count++;
    return true;
}

bool snapshot_writer_add_values(struct snapshot_writer *writer, const struct value_run *run,
                                struct error *error)
{
    uint64_t cell_count = (uint64_t)run->count * run->width;
    if (run->object_id == 0 || run->object_id < writer->last_value_id ||
        run->layout >= writer->layout_count || cell_count == 0 || cell_count > MAX_CHUNK_CELLS ||
        (uint64_t)run->first + run->count > run->length)
        return refuse("impossible values", error);
    uint32_t *waiting = &writer->waiting[CHUNK_VALUES];
    if ((*waiting == MAX_CHUNK_RUNS || writer->waiting_cells + cell_count > MAX_CHUNK_CELLS) &&
        !flush_values(writer, error))
        return false;
    union chunk_rows *rows = writer->rows[CHUNK_VALUES];
    struct value_run *last = &rows->runs[*waiting ? *waiting - 1 : 0];
    if (*waiting && last->object_id == run->object_id && last->first + last->count == run->first &&
        last->width == run->width && last->length == run->length)
        last->count += run->count;
    else
        rows->runs[(*waiting)++] = *run;
    memcpy(rows->cells + writer->waiting_cells, run->cells, cell_count * sizeof *run->cells);
    writer->waiting_cells += (uint32_t)cell_count;
    writer->last_value_id = run->object_id;
    return true;
}

bool snapshot_writer_add_root(struct snapshot_writer *writer, const struct root *root,
                              struct error *error)
{
    if (root->object_id == 0)
        return refuse("a root of no object", error);
    if (root->object_id > writer->highest_target)
        writer->highest_target = root->object_id;
    return root_insert(writer->store, writer->snapshot_id, root, &writer->roots_checksum, error);
}

bool snapshot_writer_add_live_samples(struct snapshot_writer *writer,
                                      const struct live_sample *samples, size_t count,
                                      struct error *error)
{
    writer->has_live_samples = true;
    for (size_t i = 0; i < count; i++) {
        if (writer->live_samples.count == MAX_LIVE_SAMPLES ||
            !live_sample_is_possible(&samples[i], writer->object_count))
            return refuse("an impossible live sample", error);
        if (!live_sample_insert(writer->store, writer->snapshot_id, &samples[i],
                                &writer->live_samples, error))
            return false;
    }
    return true;
}

bool snapshot_writer_add_memory(struct snapshot_writer *writer, struct process_memory *memory,
                                struct error *error)
{
    if (!process_memory_settle(memory, error))
        return false;
    writer->figures = memory->figures;
    writer->resident_bytes = process_memory_total(memory);
    return memory_rows_insert(writer->store, writer->snapshot_id, memory, &writer->memory_checksum,
                              error);
}

struct call_writer snapshot_writer_calls(const struct snapshot_writer *writer)
{
    return (struct call_writer){.store = writer->store, .snapshot_id = writer->snapshot_id};
}

static bool finish_objects(struct snapshot_writer *writer, struct error *error)
{
    if (writer->highest_target > writer->object_count)
        return refuse("a reference to no object", error);
    if (writer->last_value_id > writer->object_count)
        return refuse("values of no object", error);
    if (writer->object_count == 0)
        return true;
    int64_t max_class_id;
    if (!store_number(writer->store, "SELECT max(class_id) FROM classes", NO_VALUES, &max_class_id,
                      error))
        return false;
    if (writer->highest_class_id > max_class_id)
        return refuse("an object of no class", error);
    return flush_objects(writer, error) && flush_strings(writer, error) &&
           flush_values(writer, error) && flush_layouts(writer, error) &&
           chunk_queue_finish(writer->queue, &writer->chunks_checksum, error);
}

static void fill_in(const struct snapshot_writer *writer, struct snapshot *snapshot)
{
    snapshot->snapshot_id = writer->snapshot_id;
    snapshot->recording_id = writer->recording_id;
    snapshot->is_full |= writer->object_count > 0;
    snapshot->has_strings |= writer->last_string_id > 0;
    snapshot->has_values |= writer->last_value_id > 0;
    snapshot->stored_object_count = snapshot->is_full ? (int64_t)writer->object_count : UNMEASURED;
    snapshot->ref_count = snapshot->is_full ? writer->ref_count : UNMEASURED;
    snapshot->live_sample_count =
        writer->has_live_samples ? writer->live_samples.count : UNMEASURED;
    snapshot->has_parts = writer->resident_bytes != UNMEASURED;
    if (snapshot->has_parts)
        snapshot->working_set_bytes = writer->resident_bytes;
    /* A random UUID: version 4, variant 1. */
    sqlite3_randomness(sizeof snapshot->uuid, snapshot->uuid);
    snapshot->uuid[6] = (snapshot->uuid[6] & 0x0f) | 0x40;
    snapshot->uuid[8] = (snapshot->uuid[8] & 0x3f) | 0x80;
}

static bool write_rest(struct snapshot_writer *writer, struct snapshot *snapshot,
                       const struct class_stat *stats, size_t stat_count, struct error *error)
{
    if (!finish_objects(writer, error))
        return false;
    fill_in(writer, snapshot);
    struct snapshot_row row = {.roots_checksum = writer->roots_checksum,
                               .chunks_checksum = writer->chunks_checksum,
                               .memory_checksum = writer->memory_checksum,
                               .figures = writer->figures};
    row.live_samples_checksum =
        writer->has_live_samples ? (int64_t)writer->live_samples.checksum : UNMEASURED;
    if (!census_write(writer->store, snapshot, stats, stat_count, &row.census_checksum, error))
        return false;
    row.snapshot = *snapshot;
    return snapshot_row_insert(writer->store, &row, error);
}

bool snapshot_writer_commit(struct snapshot_writer *writer, struct snapshot *snapshot,
                            const struct class_stat *stats, size_t stat_count, struct error *error)
{
    bool ok =
        store_finish(writer->store, write_rest(writer, snapshot, stats, stat_count, error), error);
    chunk_queue_close(writer->queue);
    free(writer);
    return ok;
}

void snapshot_writer_abandon(struct snapshot_writer *writer)
{
    if (!writer)
        return;
    store_rollback(writer->store);
    chunk_queue_close(writer->queue);
    free(writer);
}
