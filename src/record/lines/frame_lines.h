/* The file and line of each frame that an agent has told of (wire/places.h). */
#ifndef HEAPDB_RECORD_LINES_FRAME_LINES_H
#define HEAPDB_RECORD_LINES_FRAME_LINES_H

#include <sys/types.h>

#include "store/profile_code.h"
#include "store/profile_samples.h"
#include "wire/decoder.h"

struct frame_lines;

/* While the process lives. */
bool frame_lines_open(struct code_map *map, pid_t pid, int64_t clock_origin_ns,
                      struct frame_lines **lines, struct error *error);
/* Takes NULL. */
void frame_lines_free(struct frame_lines *lines);

/* A message of wire/places.h. It writes nothing to the store. A malformed one is left bad. */
bool frame_lines_accept(struct frame_lines *lines, uint32_t type, struct decoder *message,
                        struct error *error);

/* Fills in the file and line, or marks the frame as awaiting them. `match` is the frame's code. */
void frame_lines_find(const struct frame_lines *lines, uint64_t frame,
                      const struct code_match *match, struct sample_frame *found);
/* Gives the stored frames that await a line the one that is known by now. */
bool frame_lines_settle(struct frame_lines *lines, int64_t now_ns, struct error *error);

#endif
