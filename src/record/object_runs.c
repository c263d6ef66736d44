#include "record/object_runs.h"

#include "base/console.h"
#include "record/signals.h"
#include "record/usual_objects.h"
#include "store/objects.h"

enum { LARGE_STREAM_SIZE = 1 << 20 };

static void skip_references(struct object_stream *stream, struct streamed_object *object)
{
    while (object_stream_reference(stream, object)) {
        if (object->form != OBJECT_LISTED)
            continue;
        const uint8_t *at = stream->at, *stop = usual_stop(stream, USUAL_REFERENCE_MAX_SIZE);
        while (usual_reference_is_at(at, stop))
            at += 1 + distance_size(at + 1);
        stream->at = at;
    }
}

/* Those that follow the object at `*address` in its page. Gives their count, and leaves the last
 * one's address there. */
static uint32_t mark_usual_objects(struct object_stream *stream, struct index_page page,
                                   uint64_t *address)
{
    struct usual_reader reader = usual_objects_begin(stream);
    struct usual_object object;
    uint64_t last = *address, page_end = (page.number + 1) * INDEX_PAGE_SPAN;
    uint32_t count = 0;
    for (; usual_object_peek(&reader, &object) && reader.address < page_end; count++) {
        index_page_mark(&page, last = reader.address);
        const uint8_t *at = object.distances;
        for (uint32_t slots = object.slots; slots; slots &= slots - 1)
            at += distance_size(at);
        usual_object_pass(&reader, &object, at);
    }
    usual_objects_end(stream, &reader);
    *address = last;
    return count;
}

static bool end_run(struct object_runs *runs, const struct queued *run, struct error *error)
{
    return run->run.count == 0 || address_queue_push(&runs->queue, run, error);
}

bool object_runs_find(struct object_runs *runs, struct object_stream *stream, bool stops_on_signal,
                      struct error *error)
{
    struct streamed_object object;
    struct queued run = {0};
    runs->index.is_large = stream->size >= LARGE_STREAM_SIZE;
    if (!object_stream_seek(stream, 0, error))
        return false;
    for (uint64_t last = UINT64_MAX, progress_due = OBJECTS_PER_PROGRESS;
         object_stream_next(stream, &object);) {
        if (object.address == 0 || object.address > UINT64_MAX - object.size - 8)
            return link_malformed("object", error);
        if (object.address <= last) {
            if (!end_run(runs, &run, error))
                return false;
            run = (struct queued){.address = object.address,
                                  .run = {object.position, 0, stream->generation, stream->space}};
        }
        if (!address_index_add(&runs->index, last = object.address, error))
            return false;
        if (stream->has_values)
            object_stream_skip_words(stream, &object.words);
        skip_references(stream, &object);
        uint32_t count = 1 + mark_usual_objects(stream, runs->index.latest, &last);
        if (count > MAX_OBJECTS - runs->object_count)
            return error_set(error, "the heap has over four billion objects; leave out --full");
        run.run.count += count;
        runs->object_count += count;
        if (runs->object_count >= progress_due) {
            progress_due += OBJECTS_PER_PROGRESS;
            console_progress("indexing objects", object.position, stream->size);
            if (stops_on_signal && !signals_check(error))
                return false;
        }
    }
    return object_stream_check(stream, error) && end_run(runs, &run, error) &&
           address_index_number(&runs->index, error);
}

void object_runs_free(struct object_runs *runs)
{
    address_queue_free(&runs->queue);
    address_index_free(&runs->index);
}
