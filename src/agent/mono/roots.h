/* Adding roots to a walk, while the world is stopped. */
#ifndef HEAPDB_AGENT_MONO_ROOTS_H
#define HEAPDB_AGENT_MONO_ROOTS_H

#include "agent/mono/sgen.h"
#include "agent/mono/statics.h"

/* Reads statics, stacks, handles and the runtime's own tables. False if some may be missing. */
bool roots_scan(struct statics *statics);

/* Of the roots that a collection reports, adds those that `roots_scan` cannot see. */
void roots_add_reported(struct walk *walk, const void *slot, MonoObject *object,
                        bool finalizer_queue_only);

void roots_add_finalizer_queues(struct walk *walk, const struct sgen *sgen);

#endif
