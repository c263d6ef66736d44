/* A loop whose turns do not depend on each other, shared among threads. */
#ifndef HEAPDB_ANALYSIS_SLICES_H
#define HEAPDB_ANALYSIS_SLICES_H

#include <stddef.h>

/* Takes the turns from `first` up to `end`, under the rules for a task of base/workers.h. */
typedef void slice_runner(const void *context, size_t first, size_t end);

/* Returns when all turns below `count` are done. */
void slices_run(slice_runner *run, const void *context, size_t count);

#endif
