/* Checking the plain rows that SQL reads directly. The store's own readers check what they read. */
#ifndef HEAPDB_STORE_VERIFY_H
#define HEAPDB_STORE_VERIFY_H

#include "store/store.h"

enum file_part {
    PART_SNAPSHOTS = 1,  /* summaries, class names, class figures and roots */
    PART_RECORDINGS = 2, /* recordings, checkpoints, allocations and the code map */
    PART_ALL = 3,
};

/* Takes time in proportion to those rows: once for a store, and for a large file once until it
 * changes. A large file that is being recorded is not checked. */
bool store_verify(struct store *store, unsigned parts, struct error *error);

#endif
