/* Compares the count of a young collection with the totals that the GC keeps for its own tuning.
 * What it freed is what the condemned regions held, less the survivors; the GC knows the size of
 * both. Everything here may run while the world is stopped. */
#ifndef HEAPDB_CORECLR_COLLECTIONS_AUDIT_H
#define HEAPDB_CORECLR_COLLECTIONS_AUDIT_H

#include "agent/coreclr/collections/map.h"
#include "agent/coreclr/host/events.h"

/* GCPerHeapHistory, which one thread raises for each heap in turn as a collection ends. */
enum { EVENT_HEAP_HISTORY = 204 };

struct audit_totals {
    uint64_t condemned_bytes; /* with free space */
    uint64_t survivor_bytes;  /* with each object's alignment */
};

/* Starts zeroed. */
struct audit {
    struct audit_totals counted, reported;
    uint32_t next_heap;
};

void audit_add_condemned(struct audit *audit, struct spans condemned);
/* `generation` is the oldest that was collected. */
void audit_add_history(struct audit *audit, const struct event *event, int generation);
/* Returns why the count is wrong, or NULL. */
const char *audit_check(const struct audit *audit);

#endif
