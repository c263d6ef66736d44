#include "record/convert.h"

#include <stdlib.h>

#include "base/console.h"
#include "record/object_runs.h"
#include "record/object_text.h"
#include "record/signals.h"
#include "record/usual_objects.h"

enum { CLAIM_DISTANCE = 2048 }; /* bytes */

#define MAX_SLOT (UINT64_C(1) << 37)
#define MAX_HEAP_BYTES (UINT64_C(1) << 56)

/* Objects and references that lie in the writer's room, and of which it has not been told. */
struct batch {
    struct row_room room;
    uint32_t object_count, ref_count;
};

struct class_tally {
    uint64_t count, bytes; /* objects do not overlap, so their bytes cannot overflow */
    uint32_t usual_id;     /* the file's id; 0 if it has none, or if its objects keep a loader */
};

struct converter {
    struct conversion *conversion;
    struct heap_parts *parts;
    struct snapshot_writer *writer;
    struct call_writer calls;
    struct object_runs runs;
    struct class_tally *tallies; /* by class number */
    uint32_t written_count;
    uint64_t written_end, progress_due;
    uint64_t next_queued; /* no root, note or dependent handle is left below this address */
    struct batch batch;
};

/* The core that encoded a chunk still has its buffer in its cache, and each write would wait for it
 * to give up a line. This asks for one well ahead of `at`; past the buffer's end, that is harmless.
 */
static inline void claim_room_ahead(const void *at)
{
#ifdef __x86_64__
    /* The builtin would only ask to read it. Processors that lack this one skip it. */
    __asm__("prefetchw %c1(%0)" : : "r"(at), "i"(CLAIM_DISTANCE));
#else
    __builtin_prefetch((const void *)((uintptr_t)at + CLAIM_DISTANCE), 1);
#endif
}

static bool next_batch(struct converter *converter, enum room_need need, struct error *error)
{
    struct batch *batch = &converter->batch;
    snapshot_writer_add_in_place(converter->writer, batch->object_count, batch->ref_count);
    batch->object_count = batch->ref_count = 0;
    return snapshot_writer_find_room(converter->writer, need, &batch->room, error);
}

/* From the object that was written last. */
static inline bool add_reference(struct converter *converter, uint64_t target, int64_t slot,
                                 struct error *error)
{
    struct batch *batch = &converter->batch;
    if (batch->ref_count == batch->room.ref_count && !next_batch(converter, NEEDS_REF, error))
        return false;
    batch->room.targets[batch->ref_count] = target;
    batch->room.refs[batch->ref_count++] =
        (struct ref){.from_id = converter->written_count, .slot = slot};
    return true;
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

static bool is_slot(uint64_t slot)
{
    return slot <= MAX_SLOT || slot >= (uint64_t)SLOT_LOADER;
}

/* Those that come next in an OBJECT_LISTED, as far as the batch has room. */
static void add_usual_references(struct converter *converter, struct streamed_object *object)
{
    struct object_stream *stream = &converter->parts->objects;
    struct batch *batch = &converter->batch;
    struct ref *refs = batch->room.refs;
    uint64_t *targets = batch->room.targets;
    const uint8_t *at = stream->at, *stop = usual_stop(stream, USUAL_REFERENCE_MAX_SIZE);
    uint64_t slot = object->slot, target = object->target;
    uint32_t count = batch->ref_count, room = batch->room.ref_count;
    for (uint32_t from_id = converter->written_count;
         count < room && usual_reference_is_at(at, stop); count++) {
        uint64_t next_slot = slot + (uint64_t)zigzag_decode(*at - 1U);
        if (next_slot > MAX_SLOT)
            break;
        claim_room_ahead(&refs[count]);
        claim_room_ahead(&targets[count]);
        slot = next_slot;
        targets[count] = target += distance_get(at + 1);
        refs[count].from_id = from_id;
        refs[count].slot = (int64_t)slot;
        at += 1 + distance_size(at + 1);
    }
    stream->at = at;
    object->slot = slot;
    object->target = target;
    batch->ref_count = count;
}

static bool add_references(struct converter *converter, struct streamed_object *object,
                           struct error *error)
{
    while (object_stream_reference(&converter->parts->objects, object)) {
        if (!is_slot(object->slot))
            return link_malformed("reference", error);
        if (!add_reference(converter, object->target, (int64_t)object->slot, error))
            return false;
        if (object->form == OBJECT_LISTED)
            add_usual_references(converter, object);
    }
    return true;
}

/* The address that each object of the class keeps, or 0. */
static uint64_t loader_of(const struct heap_parts *parts, size_t class_number)
{
    return class_number < parts->loader_capacity ? parts->loaders[class_number] : 0;
}

static bool show_progress(struct converter *converter, struct error *error)
{
    converter->progress_due = (uint64_t)converter->written_count + OBJECTS_PER_PROGRESS;
    console_progress("storing objects", converter->written_count, converter->runs.object_count);
    return !converter->conversion->stops_on_signal || signals_check(error);
}

static bool write_object(struct converter *converter, struct streamed_object *object,
                         struct error *error)
{
    const struct conversion *conversion = converter->conversion;
    struct batch *batch = &converter->batch;
    uint32_t number = object->class_number;
    if (number >= conversion->class_limit || !conversion->class_ids[number])
        return link_malformed("object", error);
    if (object->address < converter->written_end)
        return link_malformed("heap, in which objects overlap", error);
    if ((converter->written_count >= converter->progress_due && !show_progress(converter, error)) ||
        (batch->object_count == batch->room.object_count &&
         !next_batch(converter, NEEDS_OBJECT, error)))
        return false;
    converter->written_count++;
    converter->written_end = object->address + object->size;
    converter->tallies[number].count++;
    converter->tallies[number].bytes += object->size;
    batch->room.objects[batch->object_count++] = (struct object){
        .address = object->address,
        .size = object->size,
        .class_id = conversion->class_ids[number],
        .generation = converter->parts->objects.generation,
        .space = converter->parts->objects.space,
    };
    uint64_t loader = loader_of(converter->parts, number);
    return (object->form != OBJECT_TEXT || (next_batch(converter, NEEDS_NOTHING, error) &&
                                            object_text_store(object, converter->writer, error))) &&
           (!object->words.end_slot || add_values(converter, object, error)) &&
           add_references(converter, object, error) &&
           (converter->written_end <= converter->next_queued ||
            add_queued(converter, object, error)) &&
           (!loader || add_reference(converter, loader, SLOT_LOADER, error));
}

/* Those that follow the object that was written last, as far as the batch has room: at most `most`,
 * and none that ends after `limit`. Gives their count. */
static uint32_t write_usual_objects(struct converter *converter, uint32_t most, uint64_t limit)
{
    struct object_stream *stream = &converter->parts->objects;
    struct batch *batch = &converter->batch;
    struct usual_reader reader = usual_objects_begin(stream);
    struct usual_object object;
    struct class_tally *tallies = converter->tallies;
    size_t class_limit = converter->conversion->class_limit;
    size_t ref_count = batch->ref_count, ref_room = batch->room.ref_count;
    struct ref *refs = batch->room.refs;
    uint64_t *targets = batch->room.targets;
    struct object *first = batch->room.objects + batch->object_count, *row = first;
    struct object *end = first + lesser(most, batch->room.object_count - batch->object_count);
    uint8_t generation = stream->generation, space = stream->space;
    for (uint32_t id = converter->written_count + 1;
         row < end && ref_count + SHAPE_SLOTS <= ref_room && usual_object_peek(&reader, &object);
         row++, id++) {
        if (object.class_number >= class_limit || reader.address + object.size > limit)
            break;
        struct class_tally *tally = &tallies[object.class_number];
        if (!tally->usual_id)
            break;
        claim_room_ahead(row);
        claim_room_ahead(&refs[ref_count]);
        claim_room_ahead(&targets[ref_count]);
        tally->count++;
        tally->bytes += object.size;
        row->address = reader.address;
        row->size = object.size;
        row->class_id = tally->usual_id;
        row->generation = generation;
        row->space = space;
        const uint8_t *at = object.distances;
        for (uint32_t slots = object.slots; slots; slots &= slots - 1) {
            uint64_t distance = distance_get(at);
            at += distance_size(at);
            targets[ref_count] = reader.address + SHAPED_ORIGIN + distance;
            refs[ref_count].from_id = id;
            refs[ref_count].slot = __builtin_ctz(slots);
            ref_count += distance != 0;
        }
        usual_object_pass(&reader, &object, at);
    }
    usual_objects_end(stream, &reader);
    uint32_t count = (uint32_t)(row - first);
    if (count)
        converter->written_end = row[-1].address + row[-1].size;
    converter->written_count += count;
    batch->object_count += count;
    batch->ref_count = (uint32_t)ref_count;
    return count;
}

/* Writes the lowest run's objects up to where another run begins, and queues the rest again. */
static bool write_lowest_run(struct converter *converter, struct error *error)
{
    struct object_stream *stream = &converter->parts->objects;
    struct address_queue *runs = &converter->runs.queue;
    struct queued first = address_queue_pop(runs);
    uint64_t limit = address_queue_lowest(runs);
    struct streamed_object object;
    if (!object_stream_seek(stream, first.run.position, error))
        return false;
    stream->generation = first.run.generation;
    stream->space = first.run.space;
    for (uint32_t left = first.run.count; left > 0 && object_stream_next(stream, &object);) {
        if (left == first.run.count)
            object_stream_correct(stream, &object, first.address);
        if (object.address > limit) {
            struct queued rest = {
                .address = object.address,
                .run = {object.position, left, stream->generation, stream->space}};
            return address_queue_push(runs, &rest, error);
        }
        if (!write_object(converter, &object, error))
            return false;
        left--;
        if (!stream->has_values)
            left -= write_usual_objects(converter, left, lesser(limit, converter->next_queued));
    }
    return object_stream_check(stream, error);
}

static void find_ids(const void *index, const uint64_t *addresses, size_t count, uint32_t *ids)
{
    address_index_find(index, addresses, count, ids);
}

static bool write_runs(struct converter *converter, struct error *error)
{
    const struct id_finder finder = {find_ids, &converter->runs.index};
    if (!snapshot_writer_begin_finding(converter->writer, &finder, error))
        return false;
    bool ok = true;
    while (ok && converter->runs.queue.count)
        ok = write_lowest_run(converter, error);
    ok = ok && next_batch(converter, NEEDS_NOTHING, error);
    return snapshot_writer_end_finding(converter->writer, ok, &converter->conversion->dropped_count,
                                       error);
}

static bool start_tallies(struct converter *converter, struct error *error)
{
    const struct conversion *conversion = converter->conversion;
    converter->tallies = calloc(conversion->class_limit + 1, sizeof *converter->tallies);
    if (!converter->tallies)
        return error_no_memory(error);
    for (size_t number = 0; number < conversion->class_limit; number++)
        if (!loader_of(converter->parts, number))
            converter->tallies[number].usual_id = conversion->class_ids[number];
    return true;
}

static bool add_tallies_to_stats(const struct converter *converter, struct error *error)
{
    const struct conversion *conversion = converter->conversion;
    for (size_t number = 0; number < conversion->class_limit; number++) {
        const struct class_tally *tally = &converter->tallies[number];
        if (tally->bytes > MAX_HEAP_BYTES)
            return link_malformed("object", error);
        conversion->stats[number].live_count += (int64_t)tally->count;
        conversion->stats[number].live_bytes += (int64_t)tally->bytes;
    }
    return true;
}

bool convert_heap(struct conversion *conversion, struct snapshot_writer *writer,
                  struct error *error)
{
    struct heap_parts *parts = conversion->parts;
    struct converter converter = {.conversion = conversion,
                                  .parts = parts,
                                  .writer = writer,
                                  .calls = snapshot_writer_calls(writer),
                                  .runs.index.scratch = &parts->scratch,
                                  .runs.queue.scratch = &parts->scratch,
                                  .progress_due = OBJECTS_PER_PROGRESS};
    parts->objects.has_values = conversion->value_layouts != NULL;
    bool ok =
        (!conversion->value_layouts || object_values_begin(conversion->value_layouts, error)) &&
        start_tallies(&converter, error) &&
        object_runs_find(&converter.runs, &parts->objects, conversion->stops_on_signal, error);
    if (ok)
        live_parts_find_objects(&parts->live, &converter.runs.index);
    ok = ok && write_runs(&converter, error) && add_tallies_to_stats(&converter, error) &&
         call_writer_finish(&converter.calls, &parts->calls.methods, error);
    call_writer_free(&converter.calls);
    console_progress_end();
    object_runs_free(&converter.runs);
    free(converter.tallies);
    return ok;
}
