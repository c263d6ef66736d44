/* The figures of some classes through many snapshots, in one pass over the stored changes. */
#ifndef HEAPDB_STORE_CENSUS_SWEEP_H
#define HEAPDB_STORE_CENSUS_SWEEP_H

#include "base/class_glob.h"
#include "store/snapshot.h"

/* Replaces each snapshot's live and freed totals by those of the classes that match the glob, and
 * checks its census on the way. Reorders the pointers. `*class_count` is how many classes match. */
bool census_sweep(struct store *store, const struct class_glob *glob, struct snapshot **snapshots,
                  size_t count, size_t *class_count, struct error *error);

#endif
