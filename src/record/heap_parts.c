#include "record/heap_parts.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

void heap_parts_init(struct heap_parts *parts, struct spool *spool, struct scratch scratch)
{
    *parts = (struct heap_parts){.scratch = scratch,
                                 .objects.spool = spool,
                                 .roots.scratch = &parts->scratch,
                                 .calls.notes.scratch = &parts->scratch,
                                 .dependents.scratch = &parts->scratch};
}

void heap_parts_clear(struct heap_parts *parts)
{
    object_stream_free(&parts->objects);
    free(parts->helper_frames);
    address_queue_free(&parts->roots);
    address_queue_free(&parts->dependents);
    map_free(&parts->root_names);
    call_parts_free(&parts->calls);
    free(parts->loaders);
    live_parts_free(&parts->live);
    heap_parts_init(parts, parts->objects.spool, parts->scratch);
}

bool heap_parts_add_helper_frame(struct heap_parts *parts, const struct frame *frame,
                                 struct error *error)
{
    if (!array_reserve(&parts->helper_frames, &parts->helper_frame_capacity,
                       parts->helper_frame_count + 1, error))
        return false;
    parts->helper_frames[parts->helper_frame_count++] = *frame;
    return true;
}

bool heap_parts_join_streams(struct heap_parts *parts, struct error *error)
{
    for (uint32_t type = WIRE_HELPER_OBJECTS; type <= WIRE_LAST_HELPER_OBJECTS; type++)
        for (size_t i = 0; i < parts->helper_frame_count; i++)
            if (parts->helper_frames[i].type == type &&
                !object_stream_add(&parts->objects, &parts->helper_frames[i], error))
                return false;
    return true;
}

static bool name_root(struct heap_parts *parts, struct queued *item, const char *name,
                      struct error *error)
{
    int64_t *number = map_insert(&parts->root_names, name, strlen(name) + 1, error);
    if (!number)
        return false;
    if (*number == 0)
        *number = (int64_t)parts->root_names.count;
    item->root.name = (uint32_t)(*number - 1);
    return true;
}

bool heap_parts_add_roots(struct heap_parts *parts, struct decoder *decoder, struct error *error)
{
    char name[WIRE_MAX_TEXT + 1];
    while (decoder_has_more(decoder)) {
        uint64_t kind = decode_unsigned(decoder, UINT8_MAX);
        struct queued item = {.root.kind = (uint8_t)(kind & ~(uint64_t)WIRE_ROOT_IS_CONSERVATIVE),
                              .root.is_conservative = kind & WIRE_ROOT_IS_CONSERVATIVE};
        if (item.root.kind >= ROOT_KIND_COUNT)
            return link_malformed("root", error);
        item.address = decode_unsigned(decoder, UINT64_MAX);
        decode_text(decoder, name, sizeof name);
        if (!name_root(parts, &item, name, error) ||
            !address_queue_push(&parts->roots, &item, error))
            return false;
    }
    return !decoder->is_bad || link_malformed("root", error);
}

static bool add_batch(struct heap_parts *parts, struct decoder *decoder, struct error *error)
{
    uint64_t kind = decode_unsigned(decoder, UINT8_MAX), address = 0;
    uint64_t count = decode_unsigned(decoder, WIRE_MAX_PAYLOAD);
    bool has_pairs = kind == WIRE_DEPENDENT_PAIRS;
    if (has_pairs ? count % 2 != 0 : kind >= ROOT_KIND_COUNT)
        return link_malformed("root", error);
    struct queued item = {.root.kind = (uint8_t)kind};
    if (!name_root(parts, &item, "", error))
        return false;
    for (; count && !decoder->is_bad; count -= has_pairs ? 2 : 1) {
        item.address = address += (uint64_t)decode_signed(decoder) * 8;
        if (has_pairs)
            item.dependent = address += (uint64_t)decode_signed(decoder) * 8;
        if (!address_queue_push(has_pairs ? &parts->dependents : &parts->roots, &item, error))
            return false;
    }
    return !decoder->is_bad || link_malformed("root", error);
}

bool heap_parts_add_batches(struct heap_parts *parts, struct decoder *decoder, struct error *error)
{
    while (decoder_has_more(decoder))
        if (!add_batch(parts, decoder, error))
            return false;
    return true;
}

bool heap_parts_add_links(struct heap_parts *parts, struct decoder *decoder, struct error *error)
{
    while (decoder_has_more(decoder)) {
        int64_t slot = decode_signed(decoder);
        if (slot == SLOT_DEPENDENT) {
            struct queued item = {.address = decode_unsigned(decoder, UINT64_MAX)};
            item.dependent = decode_unsigned(decoder, UINT64_MAX);
            if (!address_queue_push(&parts->dependents, &item, error))
                return false;
        } else if (slot == SLOT_LOADER) {
            size_t number = decode_class_number(decoder);
            if (!array_reserve(&parts->loaders, &parts->loader_capacity, number + 1, error))
                return false;
            parts->loaders[number] = decode_unsigned(decoder, UINT64_MAX);
        } else {
            return link_malformed("link", error);
        }
    }
    return !decoder->is_bad || link_malformed("link", error);
}
