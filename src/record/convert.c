#include "record/convert.h"

#include "base/console.h"
#include "base/text.h"
#include "record/address_index.h"
#include "record/signals.h"
#include "wire/string_hash.h"

enum { BATCH_SIZE = 256, PROGRESS_STEP = 1 << 16 };

#define MAX_SLOT (UINT64_C(1) << 37)
#define MAX_HEAP_BYTES (UINT64_C(1) << 56)

/* Objects and references that wait for their targets to be looked up together. */
struct batch {
    size_t object_count, ref_count;
    struct object objects[BATCH_SIZE];
    struct ref refs[BATCH_SIZE];
    uint64_t targets[BATCH_SIZE];
};

struct converter {
    struct conversion *conversion;
    struct heap_parts *parts;
    struct snapshot_writer *writer;
    struct call_writer calls;
    struct address_index index;
    struct address_queue runs;
    uint32_t object_count, written_count;
    uint64_t written_end;
    uint64_t next_queued; /* no root, note or dependent handle is left below this address */
    struct batch batch;
};

static bool show_progress(const struct converter *converter, const char *activity, uint64_t done,
                          uint64_t total, struct error *error)
{
    console_progress(activity, done, total);
    return !converter->conversion->stops_on_signal || signals_check(error);
}

static bool count_object(struct converter *converter, const struct streamed_object *object,
                         struct error *error)
{
    const struct conversion *conversion = converter->conversion;
    if (object->class_number >= conversion->class_limit ||
        !conversion->class_ids[object->class_number] || object->address == 0 ||
        object->address > UINT64_MAX - object->size - 8)
        return link_malformed("object", error);
    if (converter->object_count == MAX_OBJECTS)
        return error_set(error, "the heap has over four billion objects; leave out --full");
    struct class_stat *stat = &conversion->stats[object->class_number];
    stat->live_count++;
    stat->live_bytes += (int64_t)object->size;
    if ((uint64_t)stat->live_bytes > MAX_HEAP_BYTES)
        return link_malformed("object", error);
    if (++converter->object_count % PROGRESS_STEP == 0 &&
        !show_progress(converter, "indexing objects", object->position,
                       converter->parts->objects.size, error))
        return false;
    return address_index_add(&converter->index, object->address, error);
}

static bool index_objects(struct converter *converter, struct error *error)
{
    struct object_stream *stream = &converter->parts->objects;
    struct streamed_object object;
    struct queued run = {0};
    if (!object_stream_seek(stream, 0, error))
        return false;
    for (uint64_t previous = UINT64_MAX; object_stream_next(stream, &object);
         previous = object.address) {
        if (!count_object(converter, &object, error))
            return false;
        if (object.address <= previous) {
            if (run.run.count && !address_queue_push(&converter->runs, &run, error))
                return false;
            run = (struct queued){.address = object.address,
                                  .run = {object.position, 0, stream->generation, stream->space}};
        }
        run.run.count++;
        if (stream->has_values)
            object_stream_skip_words(stream, &object.words);
        while (object_stream_reference(stream, &object))
            continue;
    }
    return object_stream_check(stream, error) &&
           (!run.run.count || address_queue_push(&converter->runs, &run, error)) &&
           address_index_number(&converter->index, error);
}

static bool flush_batch(struct converter *converter, struct error *error)
{
    struct batch *batch = &converter->batch;
    uint32_t ids[BATCH_SIZE];
    size_t object_count = batch->object_count, ref_count = batch->ref_count, kept = 0;
    address_index_find(&converter->index, batch->targets, ref_count, ids);
    for (size_t i = 0; i < ref_count; i++) {
        if (kept < i)
            batch->refs[kept] = batch->refs[i];
        batch->refs[kept].to_id = ids[i];
        kept += ids[i] != 0;
    }
    converter->conversion->dropped_count += ref_count - kept;
    batch->object_count = batch->ref_count = 0;
    return snapshot_writer_add_many(converter->writer, batch->objects, object_count, batch->refs,
                                    kept, error);
}

/* From the object that was written last. */
static inline bool add_reference(struct converter *converter, uint64_t target, int64_t slot,
                                 struct error *error)
{
    struct batch *batch = &converter->batch;
    size_t index = batch->ref_count++;
    batch->targets[index] = target;
    batch->refs[index].from_id = converter->written_count;
    batch->refs[index].slot = slot;
    return index + 1 < BATCH_SIZE || flush_batch(converter, error);
}

static uint32_t code_unit(const uint8_t *text, size_t index)
{
    return text[index * 2] | (uint32_t)text[index * 2 + 1] << 8;
}

/* `out` has three bytes for each code unit. */
static uint32_t utf16_to_utf8(const uint8_t *text, size_t length, char *out)
{
    char *at = out;
    for (size_t i = 0; i < length; i++) {
        uint32_t unit = code_unit(text, i);
        uint32_t joined = i + 1 < length ? text_join_surrogates(unit, code_unit(text, i + 1)) : 0;
        at = text_encode(at, joined ? joined : unit);
        i += joined != 0;
    }
    return (uint32_t)(at - out);
}

/* What the agent would have sent for the same text in UTF-16. */
static uint64_t hash_ascii(const uint8_t *text, size_t length)
{
    uint16_t units[WIRE_MAX_STRING_CHARS] = {0};
    for (size_t i = 0; i < length; i++)
        units[i] = text[i];
    return string_hash(units, length * sizeof *units);
}

static bool add_text(struct converter *converter, const struct streamed_object *object,
                     struct error *error)
{
    char text[WIRE_MAX_STRING_CHARS * 3];
    struct string_value value = {.length = object->text_length, .text = text};
    if (object->is_ascii) {
        value.text = (const char *)object->kept_text;
        value.text_size = object->kept_length;
        value.hash = hash_ascii(object->kept_text, object->kept_length);
    } else {
        value.text_size = utf16_to_utf8(object->kept_text, object->kept_length, text);
        value.hash = object->text_hash;
    }
    return flush_batch(converter, error) &&
           snapshot_writer_add_string(converter->writer, &value, error);
}

static bool add_values(struct converter *converter, struct streamed_object *object,
                       struct error *error)
{
    struct object_stream *stream = &converter->parts->objects;
    bool ok = object_values_store(converter->conversion->value_layouts, stream, object,
                                  converter->written_count, converter->writer, error);
    object_stream_skip_words(stream, &object->words);
    return ok;
}

static bool add_roots(struct converter *converter, const struct streamed_object *object,
                      struct error *error)
{
    struct heap_parts *parts = converter->parts;
    while (address_queue_lowest(&parts->roots) < object->address + object->size) {
        struct queued item = address_queue_pop(&parts->roots);
        const char *name = map_key(&parts->root_names, item.root.name);
        struct root root = {.object_id = converter->written_count,
                            .kind = item.root.kind,
                            .name = *name ? name : NULL,
                            .is_conservative = item.root.is_conservative};
        if (item.address >= object->address &&
            !snapshot_writer_add_root(converter->writer, &root, error))
            return false;
    }
    return true;
}

static bool add_dependents(struct converter *converter, uint64_t address, struct error *error)
{
    struct address_queue *dependents = &converter->parts->dependents;
    while (address_queue_lowest(dependents) <= address) {
        struct queued item = address_queue_pop(dependents);
        if (item.address == address && item.dependent &&
            !add_reference(converter, item.dependent, SLOT_DEPENDENT, error))
            return false;
    }
    return true;
}

static uint64_t lesser(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Adds what came for the object outside the stream. Few have any. */
static bool add_queued(struct converter *converter, const struct streamed_object *object,
                       struct error *error)
{
    struct heap_parts *parts = converter->parts;
    if (!call_parts_write(&parts->calls, &converter->calls, object->address,
                          converter->written_count, error) ||
        !add_roots(converter, object, error) || !add_dependents(converter, object->address, error))
        return false;
    converter->next_queued = lesser(
        address_queue_lowest(&parts->calls.notes),
        lesser(address_queue_lowest(&parts->roots), address_queue_lowest(&parts->dependents)));
    return true;
}

static bool add_references(struct converter *converter, struct streamed_object *object,
                           struct error *error)
{
    while (object_stream_reference(&converter->parts->objects, object)) {
        if (object->slot > MAX_SLOT && object->slot < (uint64_t)SLOT_LOADER)
            return link_malformed("reference", error);
        if (!add_reference(converter, object->target, (int64_t)object->slot, error))
            return false;
    }
    return true;
}

static bool add_loader(struct converter *converter, uint32_t class_number, struct error *error)
{
    const struct heap_parts *parts = converter->parts;
    uint64_t loader = class_number < parts->loader_capacity ? parts->loaders[class_number] : 0;
    return !loader || add_reference(converter, loader, SLOT_LOADER, error);
}

static bool write_object(struct converter *converter, struct streamed_object *object,
                         struct error *error)
{
    if (object->address < converter->written_end)
        return link_malformed("heap, in which objects overlap", error);
    converter->written_end = object->address + object->size;
    if (++converter->written_count % PROGRESS_STEP == 0 &&
        !show_progress(converter, "storing objects", converter->written_count,
                       converter->object_count, error))
        return false;
    struct batch *batch = &converter->batch;
    batch->objects[batch->object_count++] = (struct object){
        .address = object->address,
        .size = object->size,
        .class_id = converter->conversion->class_ids[object->class_number],
        .generation = converter->parts->objects.generation,
        .space = converter->parts->objects.space,
    };
    return (batch->object_count < BATCH_SIZE || flush_batch(converter, error)) &&
           (object->form != OBJECT_TEXT || add_text(converter, object, error)) &&
           (!object->words.end_slot || add_values(converter, object, error)) &&
           add_references(converter, object, error) &&
           (converter->written_end <= converter->next_queued ||
            add_queued(converter, object, error)) &&
           add_loader(converter, object->class_number, error);
}

/* Writes the lowest run's objects up to where another run begins, and queues the rest again. */
static bool write_lowest_run(struct converter *converter, struct error *error)
{
    struct object_stream *stream = &converter->parts->objects;
    struct queued first = address_queue_pop(&converter->runs);
    uint64_t limit = address_queue_lowest(&converter->runs);
    struct streamed_object object;
    if (!object_stream_seek(stream, first.run.position, error))
        return false;
    stream->generation = first.run.generation;
    stream->space = first.run.space;
    for (uint32_t left = first.run.count; left > 0 && object_stream_next(stream, &object); left--) {
        if (left == first.run.count)
            object_stream_correct(stream, &object, first.address);
        if (object.address > limit) {
            struct queued rest = {
                .address = object.address,
                .run = {object.position, left, stream->generation, stream->space}};
            return address_queue_push(&converter->runs, &rest, error);
        }
        if (!write_object(converter, &object, error))
            return false;
    }
    return object_stream_check(stream, error);
}

bool convert_heap(struct conversion *conversion, struct snapshot_writer *writer,
                  struct error *error)
{
    struct converter converter = {.conversion = conversion,
                                  .parts = conversion->parts,
                                  .writer = writer,
                                  .calls = snapshot_writer_calls(writer),
                                  .index.scratch = &conversion->parts->scratch,
                                  .runs.scratch = &conversion->parts->scratch};
    conversion->parts->objects.has_values = conversion->value_layouts != NULL;
    bool ok =
        (!conversion->value_layouts || object_values_begin(conversion->value_layouts, error)) &&
        index_objects(&converter, error);
    if (ok)
        live_parts_find_objects(&conversion->parts->live, &converter.index);
    while (ok && converter.runs.count)
        ok = write_lowest_run(&converter, error);
    ok = ok && flush_batch(&converter, error);
    ok = ok && call_writer_finish(&converter.calls, &conversion->parts->calls.methods, error);
    call_writer_free(&converter.calls);
    console_progress_end();
    address_queue_free(&converter.runs);
    address_index_free(&converter.index);
    return ok;
}
