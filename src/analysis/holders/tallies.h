/* Adding up a snapshot's objects by holder and class. */
#ifndef HEAPDB_ANALYSIS_HOLDERS_TALLIES_H
#define HEAPDB_ANALYSIS_HOLDERS_TALLIES_H

#include "analysis/holders/growth.h"

enum { TALLIES_PER_OBJECT = sizeof(int64_t) }; /* bytes, for the time of the call */

/* Adds the open snapshot, once it is searched, as the one at this place in the series. */
bool tallies_add_up(struct growth *growth, size_t at, struct error *error);

#endif
