/* Turns the messages from WIRE_FIRST_PROFILE_MESSAGE on (allocation samples, the code map) into
 * rows of one recording. */
#ifndef HEAPDB_RECORD_PROFILE_SINK_H
#define HEAPDB_RECORD_PROFILE_SINK_H

#include <stddef.h>
#include <sys/types.h>

#include "store/live_samples.h"

struct profile_sink;

bool profile_sink_open(struct store *store, int64_t recording_id, int64_t clock_origin_ns,
                       uint32_t follow_flags, struct profile_sink **sink, struct error *error);

/* From here on, frames get their lines from the files of that process. */
bool profile_sink_find_lines(struct profile_sink *sink, pid_t pid, struct error *error);

/* `class_ids` maps the connection's class numbers below `class_limit` to the file's ids, with 0
 * for one that was never named. */
bool profile_sink_accept(struct profile_sink *sink, uint32_t type, const uint8_t *payload,
                         size_t size, const uint32_t *class_ids, size_t class_limit,
                         struct error *error);

/* What names the objects that its agent follows, in WIRE_FOLLOW and WIRE_TAKE. 0 for NULL, and
 * without allocations. */
uint64_t profile_sink_sample_key(const struct profile_sink *sink);
/* Gives a sample its stack, from frames as in wire/profile.h, and turns its time from the agent's
 * into the recording's. */
bool profile_sink_place(struct profile_sink *sink, const uint64_t *frames, size_t frame_count,
                        struct live_sample *sample, struct error *error);

/* Writes what has gathered; call it about once a second. */
bool profile_sink_flush(struct profile_sink *sink, struct error *error);
/* Writes the rest, and frees the sink even when that fails. Takes NULL. */
bool profile_sink_close(struct profile_sink *sink, struct error *error);

#endif
