/* Which holders are leaks, and what to say of the others that grew. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_VERDICT_H
#define HEAPDB_ANALYSIS_HOLDERS_VERDICT_H

#include "analysis/leaks.h"

/* Fills in the suspects, the mentions and the reachable bytes, from the compared full snapshots. */
bool verdict_find(const struct leak_input *compared, int64_t min_growth, size_t top,
                  struct leak_report *report, struct error *error);

#endif
