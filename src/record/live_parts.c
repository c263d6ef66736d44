#include "record/live_parts.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "record/link.h"
#include "wire/profile.h"

enum { MAX_STACKS_SIZE = 32 << 20 };

static size_t decode_stack(struct decoder *decoder, uint64_t frames[WIRE_MAX_FRAMES])
{
    size_t count = decode_unsigned(decoder, WIRE_MAX_FRAMES);
    uint64_t frame = 0;
    for (size_t i = 0; i < count; i++)
        frames[i] = frame += (uint64_t)decode_signed(decoder);
    return count;
}

static bool add_sample(struct live_parts *parts, struct decoder *decoder, struct error *error)
{
    struct arrived_sample arrived = {.stack_at = parts->stacks_size};
    arrived.address = decode_unsigned(decoder, UINT64_MAX);
    arrived.sample.time_ns = decode_figure(decoder);
    arrived.sample.count = decode_figure(decoder);
    arrived.sample.bytes = decode_figure(decoder);
    const uint8_t *stack = decoder->at;
    uint64_t frames[WIRE_MAX_FRAMES];
    decode_stack(decoder, frames);
    if (decoder->is_bad || parts->count == MAX_LIVE_SAMPLES || parts->stacks_size > MAX_STACKS_SIZE)
        return link_malformed("live sample", error);
    size_t size = (size_t)(decoder->at - stack);
    if (!array_reserve(&parts->samples, &parts->capacity, parts->count + 1, error) ||
        !array_reserve(&parts->stacks, &parts->stacks_capacity, parts->stacks_size + size, error))
        return false;
    parts->samples[parts->count++] = arrived;
    memcpy(parts->stacks + parts->stacks_size, stack, size);
    parts->stacks_size += size;
    return true;
}

bool live_parts_add(struct live_parts *parts, struct decoder *decoder, struct error *error)
{
    while (decoder_has_more(decoder))
        if (!add_sample(parts, decoder, error))
            return false;
    return true;
}

void live_parts_find_objects(struct live_parts *parts, struct address_index *index)
{
    for (size_t i = 0; i < parts->count; i++)
        address_index_find(index, &parts->samples[i].address, 1,
                           &parts->samples[i].sample.object_id);
}

static bool write_sample(const struct live_parts *parts, const struct arrived_sample *arrived,
                         struct profile_sink *sink, struct snapshot_writer *writer,
                         struct error *error)
{
    struct live_sample sample = arrived->sample;
    struct decoder decoder =
        decoder_over(parts->stacks + arrived->stack_at, parts->stacks_size - arrived->stack_at);
    uint64_t frames[WIRE_MAX_FRAMES];
    size_t frame_count = decode_stack(&decoder, frames);
    return profile_sink_place(sink, frames, frame_count, &sample, error) &&
           snapshot_writer_add_live_samples(writer, &sample, 1, error);
}

bool live_parts_write(struct live_parts *parts, struct profile_sink *sink,
                      struct snapshot_writer *writer, struct error *error)
{
    /* A walk may leave out dead objects whose handles the collector has yet to clear. */
    for (size_t i = 0; i < parts->count; i++)
        if (parts->samples[i].sample.object_id &&
            !write_sample(parts, &parts->samples[i], sink, writer, error))
            return false;
    return snapshot_writer_add_live_samples(writer, NULL, 0, error);
}

void live_parts_free(struct live_parts *parts)
{
    free(parts->samples);
    free(parts->stacks);
    *parts = (struct live_parts){0};
}
