/* Leak suspects from censuses, which know classes and no holders. */
#ifndef HEAPDB_ANALYSIS_LEAK_CLASSES_H
#define HEAPDB_ANALYSIS_LEAK_CLASSES_H

#include "analysis/leaks.h"

/* Fills in the suspects, from the report's compared snapshots. */
bool leak_classes_find(const struct leak_input *inputs, int64_t min_growth, size_t top,
                       struct leak_report *report, struct error *error);

#endif
