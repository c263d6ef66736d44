/* Messages wait in memory for the next flush, which stores them all in one transaction. So none
 * is written inside a snapshot that may yet be abandoned. */
#include "record/profile_sink.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "record/lines/frame_lines.h"
#include "store/profile_code.h"
#include "store/profile_samples.h"
#include "store/recording.h"
#include "wire/varint.h"

enum { MAX_WAITING_BYTES = 16 << 20, FRAME_CACHE_SIZE = 1 << 15 };

/* Samples that name an unloaded method arrive within a second or two. */
static const int64_t dead_method_patience_ns = INT64_C(60) * 1000000000;

struct cached_frame {
    uint64_t frame, version;
    struct code_match match;
};

struct profile_sink {
    struct store *store;
    struct code_map map;
    struct frame_lines *lines; /* or NULL */
    bool has_new_places;
    int64_t clock_origin_ns;
    uint64_t sample_key;
    int64_t latest_ns; /* the latest time in any message */
    bool is_estimate, has_warned;
    bool is_following; /* the agent has begun, and has not said that it sent all */
    uint8_t *waiting;  /* frames as they were on the wire */
    size_t waiting_size, waiting_capacity;
    uint32_t *class_ids;
    size_t class_limit, class_capacity;
    char *json;
    size_t json_capacity;
    /* These count the changes that void `cache`: all of them, and those that can end live code. */
    uint64_t map_version, live_code_version;
    struct cached_frame cache[FRAME_CACHE_SIZE];
};

/* After a fault it gives zeros, so a message is checked once, when it has been read. */
struct message {
    const uint8_t *at, *end;
    bool is_broken;
};

static uint64_t take_bits(struct message *message)
{
    uint64_t value = 0;
    if (!varint_get(&message->at, message->end, &value))
        message->is_broken = true;
    return message->is_broken ? 0 : value;
}

static int64_t take_up_to(struct message *message, uint64_t limit)
{
    uint64_t value = take_bits(message);
    message->is_broken |= value > limit;
    return message->is_broken ? 0 : (int64_t)value;
}

/* Small enough that the sum or difference of two cannot overflow. */
static int64_t take_number(struct message *message)
{
    return take_up_to(message, INT64_MAX / 2);
}

static struct sql_value take_text(struct message *message)
{
    size_t size = (size_t)take_up_to(message, WIRE_MAX_TEXT);
    if (size > (size_t)(message->end - message->at)) {
        message->is_broken = true;
        size = 0;
    }
    message->at += size;
    return sql_blob(message->at - size, size);
}

static int64_t take_time(struct profile_sink *sink, struct message *message)
{
    int64_t time_ns = take_number(message) - sink->clock_origin_ns;
    if (time_ns > sink->latest_ns)
        sink->latest_ns = time_ns;
    return time_ns;
}

static bool is_whole(const struct message *message, struct error *error)
{
    return !message->is_broken ||
           error_set(error, "the agent sent a malformed allocation or code message; restart the "
                            "target if it holds the agent of another heapdb version");
}

static bool store_method(struct profile_sink *sink, struct message *message, struct error *error)
{
    struct code_method method;
    method.number = take_number(message);
    method.key = take_number(message);
    method.owner = take_number(message);
    method.flags = (unsigned)take_up_to(message, UINT32_MAX);
    method.token = take_up_to(message, UINT32_MAX);
    method.name = take_text(message);
    method.signature = take_text(message);
    method.module = take_text(message);
    return is_whole(message, error) && code_map_add_method(&sink->map, &method, error);
}

static bool store_code(struct profile_sink *sink, struct message *message, struct error *error)
{
    struct code_range range;
    range.time_ns = take_time(sink, message);
    range.method_number = take_number(message);
    range.owner = take_number(message);
    range.start = take_number(message);
    range.size = take_up_to(message, WIRE_MAX_CODE_SIZE);
    range.kind = (enum code_kind)take_up_to(message, CODE_KIND_COUNT - 1);
    range.is_listed = take_up_to(message, 1);
    sink->live_code_version += !range.is_listed;
    return is_whole(message, error) &&
           (range.size == 0 || code_map_add_range(&sink->map, &range, error));
}

static bool store_il_map(struct profile_sink *sink, struct message *message, struct error *error)
{
    enum { LONGEST_PAIR = 48 };
    int64_t start = take_number(message);
    size_t size = 0;
    while (message->at < message->end && !message->is_broken) {
        int64_t native_offset = take_number(message);
        int64_t il_offset = zigzag_decode(take_bits(message));
        if (!array_reserve(&sink->json, &sink->json_capacity, size + LONGEST_PAIR, error))
            return false;
        size += (size_t)snprintf(sink->json + size, LONGEST_PAIR, "%c[%" PRId64 ",%" PRId64 "]",
                                 size ? ',' : '[', native_offset, il_offset);
    }
    if (!is_whole(message, error))
        return false;
    if (size == 0)
        return true;
    memcpy(sink->json + size, "]", 2);
    return code_map_set_il_map(&sink->map, start, sink->json, error);
}

static bool store_unload(struct profile_sink *sink, struct message *message, struct error *error)
{
    int64_t time_ns = take_time(sink, message);
    int64_t key_or_owner = take_number(message);
    sink->live_code_version++;
    return is_whole(message, error) && code_map_unload(&sink->map, key_or_owner, time_ns, error);
}

static bool lose_track(struct profile_sink *sink, int64_t time_ns, struct error *error)
{
    sink->live_code_version++;
    return code_map_lose_track(&sink->map, time_ns, error);
}

static bool store_leaving(struct profile_sink *sink, struct message *message, struct error *error)
{
    int64_t time_ns = take_time(sink, message);
    sink->is_following = false;
    return is_whole(message, error) && lose_track(sink, time_ns, error);
}

/* A steady program's samples name the same code second after second, so that is found only once. */
static uint64_t version_for(const struct profile_sink *sink, const struct cached_frame *cached)
{
    bool is_live_code = frame_is_address(cached->frame) && cached->match.until_ns == INT64_MAX;
    return is_live_code ? sink->live_code_version : sink->map_version;
}

static bool resolve(struct profile_sink *sink, uint64_t frame, int64_t time_ns,
                    struct sample_frame *resolved, struct error *error)
{
    bool is_address = frame_is_address(frame);
    int64_t value = (int64_t)(is_address ? address_of_frame(frame) : method_of_frame(frame));
    struct cached_frame *cached =
        &sink->cache[(frame * 0x9E3779B97F4A7C15u >> 32) % FRAME_CACHE_SIZE];
    struct code_match *match = &cached->match;
    if (cached->frame != frame || cached->version != version_for(sink, cached) ||
        time_ns < match->from_ns || time_ns >= match->until_ns) {
        *cached = (struct cached_frame){frame, 0, {0, INT64_MIN, INT64_MAX}};
        if (is_address
                ? !code_map_find(sink->store, sink->map.recording_id, value, time_ns, match, error)
                : !code_map_method_id(&sink->map, value, &match->method_id, error))
            return false;
        cached->version = version_for(sink, cached);
    }
    *resolved = (struct sample_frame){.method_id = match->method_id};
    resolved->address = is_address && match->method_id == QUERY_NULL ? value : QUERY_NULL;
    if (sink->lines)
        frame_lines_find(sink->lines, frame, match, resolved);
    return true;
}

static bool store_allocation(struct profile_sink *sink, struct message *message,
                             struct error *error)
{
    struct sample_frame frames[WIRE_MAX_FRAMES];
    struct allocation_sample sample = {.frames = frames, .is_estimate = sink->is_estimate};
    sample.time_ns = take_time(sink, message);
    size_t class_number = (size_t)take_up_to(message, WIRE_MAX_CLASSES);
    bool is_named = class_number < sink->class_limit && sink->class_ids[class_number] != 0;
    sample.class_id = is_named ? sink->class_ids[class_number] : QUERY_NULL;
    sample.count = take_number(message);
    sample.bytes = take_number(message);
    sample.frame_count = (size_t)take_up_to(message, WIRE_MAX_FRAMES);
    for (size_t i = 0; i < sample.frame_count; i++) {
        if (!resolve(sink, take_bits(message), sample.time_ns, &frames[i], error))
            return false;
    }
    return is_whole(message, error) &&
           samples_add(sink->store, sink->map.recording_id, &sample, error);
}

static bool store_allocations(struct profile_sink *sink, struct message *message,
                              struct error *error)
{
    sink->map_version++;
    while (message->at < message->end) {
        if (!store_allocation(sink, message, error))
            return false;
    }
    return true;
}

uint64_t profile_sink_sample_key(const struct profile_sink *sink)
{
    return sink ? sink->sample_key : 0;
}

bool profile_sink_place(struct profile_sink *sink, const uint64_t *frames, size_t frame_count,
                        struct live_sample *sample, struct error *error)
{
    sample->time_ns -= sink->clock_origin_ns;
    struct sample_frame resolved[WIRE_MAX_FRAMES];
    for (size_t i = 0; i < frame_count; i++)
        if (!resolve(sink, frames[i], sample->time_ns, &resolved[i], error))
            return false;
    const struct allocation_sample allocation = {
        .time_ns = sample->time_ns, .frames = resolved, .frame_count = frame_count};
    return samples_intern_stack(sink->store, sink->map.recording_id, &allocation, &sample->stack_id,
                                error);
}

static bool store_loss(struct profile_sink *sink, struct message *message, struct error *error)
{
    struct profile_loss loss = {.cause = "overflow"};
    loss.time_ns = take_time(sink, message);
    loss.count = take_number(message);
    loss.bytes = take_number(message);
    loss.code_events = take_number(message);
    if (!is_whole(message, error))
        return false;
    if (!sink->has_warned)
        console_warn("the recorder fell behind, and the agent dropped allocation samples or code "
                     "events; `heapdb allocs` says how many");
    sink->has_warned = true;
    return samples_add_loss(sink->store, sink->map.recording_id, &loss, error) &&
           (loss.code_events == 0 || lose_track(sink, loss.time_ns, error));
}

/* The runtime may have gone silent right after the last message that it caused. */
static bool store_unheard(struct profile_sink *sink, struct message *message, struct error *error)
{
    int64_t last_heard_ns = sink->latest_ns;
    const struct profile_loss loss = {"unheard", take_time(sink, message), QUERY_NULL, QUERY_NULL,
                                      QUERY_NULL};
    return is_whole(message, error) &&
           samples_add_loss(sink->store, sink->map.recording_id, &loss, error) &&
           lose_track(sink, last_heard_ns + 1, error);
}

static bool store_message(struct profile_sink *sink, uint32_t type, struct message *message,
                          struct error *error)
{
    switch (type) {
    case WIRE_CODE_FOLLOWED:
        sink->is_following = true;
        sink->map.followed_ns = take_time(sink, message);
        return is_whole(message, error);
    case WIRE_CODE_LEFT:
        return store_leaving(sink, message, error);
    case WIRE_METHOD:
        return store_method(sink, message, error);
    case WIRE_CODE:
        return store_code(sink, message, error);
    case WIRE_IL_MAP:
        return store_il_map(sink, message, error);
    case WIRE_UNLOAD:
        return store_unload(sink, message, error);
    case WIRE_ALLOCATIONS:
        return store_allocations(sink, message, error);
    case WIRE_LOST:
        return store_loss(sink, message, error);
    case WIRE_UNHEARD:
        return store_unheard(sink, message, error);
    default:
        message->is_broken = true;
        return is_whole(message, error);
    }
}

static bool store_waiting(struct profile_sink *sink, size_t size, struct error *error)
{
    for (size_t offset = 0; offset < size;) {
        struct wire_header header;
        memcpy(&header, sink->waiting + offset, sizeof header);
        const uint8_t *payload = sink->waiting + offset + sizeof header;
        struct message message = {.at = payload, .end = payload + header.size};
        if (!store_message(sink, header.type, &message, error))
            return false;
        offset += sizeof header + header.size;
    }
    sink->map_version++;
    return (!sink->lines || frame_lines_settle(sink->lines, sink->latest_ns, error)) &&
           code_map_forget(&sink->map, sink->latest_ns - dead_method_patience_ns, error);
}

bool profile_sink_flush(struct profile_sink *sink, struct error *error)
{
    size_t size = sink->waiting_size;
    if (size == 0 && !sink->has_new_places)
        return true;
    sink->waiting_size = 0;
    sink->has_new_places = false;
    if (!store_begin(sink->store, error))
        return false;
    if (store_waiting(sink, size, error))
        return store_commit(sink->store, error);
    store_rollback(sink->store);
    sink->live_code_version++;
    return false;
}

static bool keep_class_ids(struct profile_sink *sink, const uint32_t *class_ids, size_t class_limit,
                           struct error *error)
{
    if (class_limit == 0)
        return true;
    if (!array_reserve(&sink->class_ids, &sink->class_capacity, class_limit, error))
        return false;
    memcpy(sink->class_ids, class_ids, class_limit * sizeof *class_ids);
    sink->class_limit = class_limit;
    return true;
}

bool profile_sink_find_lines(struct profile_sink *sink, pid_t pid, struct error *error)
{
    return frame_lines_open(&sink->map, pid, sink->clock_origin_ns, &sink->lines, error);
}

/* These do not wait, as the target's files may not. */
static bool accept_place(struct profile_sink *sink, uint32_t type, struct decoder message,
                         struct error *error)
{
    sink->has_new_places = true;
    return !sink->lines || (frame_lines_accept(sink->lines, type, &message, error) &&
                            is_whole(&(struct message){.is_broken = message.is_bad}, error));
}

bool profile_sink_accept(struct profile_sink *sink, uint32_t type, const uint8_t *payload,
                         size_t size, const uint32_t *class_ids, size_t class_limit,
                         struct error *error)
{
    if (type == WIRE_IMAGE || type == WIRE_PLACE || type == WIRE_NATIVE_CODE)
        return accept_place(sink, type, decoder_over(payload, size), error);
    struct wire_header header = {.size = (uint32_t)size, .type = type};
    size_t needed = sink->waiting_size + sizeof header + size;
    if (!is_whole(&(struct message){.is_broken = size == 0 || size > WIRE_MAX_PAYLOAD}, error) ||
        (type == WIRE_ALLOCATIONS && !keep_class_ids(sink, class_ids, class_limit, error)) ||
        !array_reserve(&sink->waiting, &sink->waiting_capacity, needed, error))
        return false;
    memcpy(sink->waiting + sink->waiting_size, &header, sizeof header);
    memcpy(sink->waiting + sink->waiting_size + sizeof header, payload, size);
    sink->waiting_size = needed;
    return needed < MAX_WAITING_BYTES || profile_sink_flush(sink, error);
}

static bool store_modes(struct store *store, int64_t recording_id, uint32_t follow_flags,
                        struct error *error)
{
    struct query_row coreclr;
    if (!query_numbers(store,
                       "SELECT 1 FROM metadata WHERE recording_id = ?"
                       " AND key = 'runtime.flavor' AND value = 'coreclr'",
                       NUMBERS(recording_id), &coreclr, error))
        return false;
    const char *rundown = follow_flags & FOLLOW_RUNDOWN_END                       ? "end"
                          : follow_flags & FOLLOW_RUNDOWN_START || !coreclr.found ? "start"
                                                                                  : "sampled";
    return (!(follow_flags & (FOLLOW_ALLOC_SAMPLED | FOLLOW_ALLOC_EXACT)) ||
            recording_set_metadata(store, recording_id, "profile.allocations",
                                   follow_flags & FOLLOW_ALLOC_EXACT ? "exact" : "sampled",
                                   error)) &&
           recording_set_metadata(store, recording_id, "profile.rundown", rundown, error);
}

static void free_sink(struct profile_sink *sink)
{
    frame_lines_free(sink->lines);
    free(sink->waiting);
    free(sink->class_ids);
    free(sink->json);
    free(sink);
}

bool profile_sink_open(struct store *store, int64_t recording_id, int64_t clock_origin_ns,
                       uint32_t follow_flags, struct profile_sink **sink, struct error *error)
{
    *sink = NULL;
    struct profile_sink *made = calloc(1, sizeof *made);
    if (!made)
        return error_no_memory(error);
    made->store = store;
    while (follow_flags & (FOLLOW_ALLOC_SAMPLED | FOLLOW_ALLOC_EXACT) && !made->sample_key)
        sqlite3_randomness(sizeof made->sample_key, &made->sample_key);
    made->clock_origin_ns = clock_origin_ns;
    made->is_estimate = !(follow_flags & FOLLOW_ALLOC_EXACT);
    if (!code_map_begin(&made->map, made->store, recording_id, error) ||
        !store_modes(store, recording_id, follow_flags, error)) {
        free_sink(made);
        return false;
    }
    *sink = made;
    return true;
}

/* The target was killed, or we hung up: what the agent still held is gone. */
static bool store_cut_off(struct profile_sink *sink, struct error *error)
{
    const struct profile_loss loss = {"cut-off", sink->latest_ns, QUERY_NULL, QUERY_NULL,
                                      QUERY_NULL};
    return samples_add_loss(sink->store, sink->map.recording_id, &loss, error) &&
           lose_track(sink, sink->latest_ns + 1, error);
}

bool profile_sink_close(struct profile_sink *sink, struct error *error)
{
    if (!sink)
        return true;
    bool ok =
        profile_sink_flush(sink, error) && (!sink->is_following || store_cut_off(sink, error));
    free_sink(sink);
    return ok;
}
