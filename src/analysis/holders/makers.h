/* Which samples answer "which line made this leak". */
#ifndef HEAPDB_ANALYSIS_HOLDERS_MAKERS_H
#define HEAPDB_ANALYSIS_HOLDERS_MAKERS_H

#include "analysis/holders/cargo.h"

/* Fills in the suspect's `birthplace` and `birthplace_class`, from the last snapshot's samples that
 * are charged to the holder and were made since that time. */
bool makers_find(const struct growth *growth, struct birthplaces *birthplaces, int64_t since_ns,
                 uint32_t holder, struct cargo cargo, struct leak_suspect *suspect,
                 struct error *error);

#endif
