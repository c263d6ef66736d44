/* The named moments of this process, kept for recorders that connect later. */
#ifndef HEAPDB_AGENT_CHECKPOINTS_H
#define HEAPDB_AGENT_CHECKPOINTS_H

#include <stdbool.h>
#include <stdint.h>

struct checkpoint {
    uint64_t time_ns;
    char name[120];
};

void checkpoints_add(const char *name);
/* Gives the next one that is still kept, from `*cursor` on (0 at first), and moves the cursor. */
bool checkpoints_next(uint64_t *cursor, struct checkpoint *checkpoint);

#endif
