/* What could not be read of a heap, and the words for that. */
#ifndef HEAPDB_DUMP_LOSSES_H
#define HEAPDB_DUMP_LOSSES_H

#include "base/bounded_text.h"
#include "dump/process.h"

enum loss_cause {
    LOST_CUT_OFF,
    LOST_LEFT_OUT,
    LOST_NO_FILE,
    LOST_MOVING,
    LOST_SWEEPING,
    LOST_HALF_MADE,
    LOST_DAMAGED,
    LOSS_CAUSE_COUNT
};

/* Zero-initialise. */
struct losses {
    uint64_t heap_bytes; /* of all ranges that were found, the lost ones too */
    uint64_t bytes[LOSS_CAUSE_COUNT];
    bool lacks_regions; /* so nothing tells how much is missing */
    bool is_moving;     /* a collection was moving objects */
    bool lacks_handles, lacks_queues;
    size_t lost_thread_count;
};

enum loss_cause loss_of_gap(enum dump_gap gap);

bool losses_have_objects(const struct losses *losses);
bool losses_have_roots(const struct losses *losses);
/* Whether an object that no root reaches may yet be alive. */
bool losses_hide_holders(const struct losses *losses);

/* Adds nothing if nothing is lost. `snapshot_lacks_objects` goes by how the text starts. */
void losses_describe(const struct losses *losses, struct text *note);

#endif
