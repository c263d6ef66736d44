/* The objects that were found dead, and live on until their finalizer has run. */
#ifndef HEAPDB_CLR_FINALIZER_QUEUE_H
#define HEAPDB_CLR_FINALIZER_QUEUE_H

#include "clr/gc_bounds.h"

/* Returns false to end the visit. */
typedef bool clr_queued_visitor(void *context, uintptr_t object);

/* While the world is stopped and no collection runs. False, perhaps after some visits, unless the
 * queue of each heap looks right and was visited to its end. */
bool clr_finalizer_queue_visit(const struct clr *clr, struct gc_bounds bounds,
                               clr_queued_visitor *visit, void *context);

#endif
