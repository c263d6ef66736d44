#include "replay.h"

#include <stdlib.h>
#include <unistd.h>

#include "store/calls.h"
#include "store/objects.h"
#include "store/recording.h"

bool replay_frame(struct replay *replay, uint32_t type, const uint8_t *payload, size_t size)
{
    struct frame frame = {.type = type, .size = (uint32_t)size, .offset = spool_end(replay->spool)};
    return spool_append(replay->spool, payload, size, &replay->error) &&
           intake_accept(&replay->intake, &frame, &replay->error);
}

bool replay_begin(struct replay *replay, size_t spool_memory, size_t conversion_memory)
{
    static const uint8_t hello[] = {WIRE_VERSION, 0, 0};
    struct output *output = &replay->output;
    output->has_heard_hello = false;
    replay->error = (struct error){0};
    if (!spool_open(output->folder, spool_memory, &replay->spool, &replay->error))
        return false;
    intake_init(&replay->intake, output, replay->spool, getpid(), conversion_memory);
    replay->intake.tags.trigger = "collect";
    bool ok = output_prepare(output, &replay->error) &&
              recording_begin(output->store, &(struct recording){0}, &output->recording_id,
                              &replay->error) &&
              replay_frame(replay, WIRE_HELLO, hello, sizeof hello);
    for (uint8_t number = 1; ok && number <= REPLAY_CLASSES; number++) {
        const uint8_t class[] = {number, 1, (uint8_t)('A' + number), 0, 0, 0};
        ok = replay_frame(replay, WIRE_CLASS, class, sizeof class);
    }
    return ok;
}

void replay_end(struct replay *replay)
{
    intake_free(&replay->intake);
    spool_close(replay->spool);
    store_rollback(replay->output.store);
    replay->output.commit_due_ns = 0;
}

static bool reads_back(struct store *store, const struct snapshot *snapshot, struct error *error)
{
    struct class_stat *stats;
    struct root *roots;
    size_t count;
    if (!snapshot_class_stats(store, snapshot->snapshot_id, &stats, &count, error))
        return false;
    free(stats);
    struct object_reader *reader;
    if (!snapshot->is_full)
        return true;
    if (!snapshot_roots(store, snapshot->snapshot_id, &roots, &count, error))
        return false;
    free(roots);
    struct live_sample *samples;
    if (!snapshot_live_samples(store, snapshot->snapshot_id, &samples, &count, error))
        return false;
    free(samples);
    struct snapshot_calls calls = {0};
    if (!snapshot_calls_load(store, snapshot, &calls, error))
        return false;
    snapshot_calls_free(&calls);
    if (!object_reader_open(store, snapshot, &reader, error))
        return false;
    struct object_chunk objects;
    struct ref_chunk refs;
    struct string_chunk strings;
    struct value_chunk values;
    bool ok = object_reader_objects(reader, 0, &objects, error) &&
              object_reader_refs(reader, 0, &refs, error) &&
              object_reader_strings(reader, 0, &strings, error) &&
              object_reader_values(reader, 0, false, &values, error);
    object_reader_close(reader);
    return ok && snapshot->stored_object_count == snapshot->object_count;
}

/* As with --alloc. No process has the id 0, so no path in a message is opened. */
static bool follow_if_needed(struct replay *replay, uint32_t type)
{
    struct intake *intake = &replay->intake;
    if (intake->profile || type < WIRE_FIRST_PROFILE_MESSAGE)
        return true;
    bool ok = profile_sink_open(replay->output.store, replay->output.recording_id, 0,
                                FOLLOW_ALLOC_SAMPLED, &intake->profile, &replay->error) &&
              profile_sink_find_lines(intake->profile, 0, &replay->error);
    intake->sample_source = intake->profile;
    return ok;
}

bool replay_is_safe(struct replay *replay, const uint8_t *frames, size_t size)
{
    bool is_safe = replay_begin(replay, 1 << 16, 64 << 20), is_accepted = is_safe;
    for (size_t at = 0; is_accepted && at + 2 <= size && at + 2 + frames[at + 1] <= size;
         at += 2 + (size_t)frames[at + 1])
        is_accepted = follow_if_needed(replay, frames[at]) &&
                      replay_frame(replay, frames[at], frames + at + 2, frames[at + 1]);
    is_accepted = profile_sink_close(replay->intake.profile, &replay->error) && is_accepted;
    struct snapshot *snapshots = NULL;
    size_t count = 0;
    is_safe = is_safe && (is_accepted || replay->error.message[0]) &&
              snapshot_list(replay->output.store, &snapshots, &count, &replay->error);
    for (size_t i = 0; is_safe && i < count; i++)
        is_safe = reads_back(replay->output.store, &snapshots[i], &replay->error);
    free(snapshots);
    replay_end(replay);
    return is_safe;
}
