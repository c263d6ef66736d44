/* Plays an agent's part, with no socket: frames go through a spool and an intake into a store. */
#ifndef HEAPDB_TESTS_REPLAY_H
#define HEAPDB_TESTS_REPLAY_H

#include "record/intake.h"

enum { REPLAY_CLASSES = 4 };

struct replay {
    struct output output; /* opened by the caller, with a folder for scratch files */
    struct spool *spool;
    struct intake intake;
    struct error error;
};

/* Starts a recording, says hello, and names the classes from 1 to REPLAY_CLASSES. */
bool replay_begin(struct replay *replay, size_t spool_memory, size_t conversion_memory);
bool replay_frame(struct replay *replay, uint32_t type, const uint8_t *payload, size_t size);
/* Takes the recording out of the store again. */
void replay_end(struct replay *replay);

/* Frames as a type byte, a size byte and the payload. True if they are refused with a message, or
 * give only snapshots that can be read back whole. */
bool replay_is_safe(struct replay *replay, const uint8_t *frames, size_t size);

#endif
