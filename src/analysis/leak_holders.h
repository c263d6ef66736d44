/* The part of analysis/leaks.h that works on full snapshots. */
#ifndef HEAPDB_ANALYSIS_LEAK_HOLDERS_H
#define HEAPDB_ANALYSIS_LEAK_HOLDERS_H

#include "analysis/leaks.h"

/* `inputs` are the compared snapshots. Fills in the suspects and what is undecided. */
bool leak_holders_find(const struct leak_input *inputs, int64_t min_growth, size_t top,
                       struct leak_report *report, struct error *error);

#endif
