/* `collect --no-agent`: one snapshot of a live CoreCLR process, read from outside while ptrace
 * holds its threads still. */
#ifndef HEAPDB_DUMP_OUTSIDE_H
#define HEAPDB_DUMP_OUTSIDE_H

#include "record/collect.h"

/* As `collect`, for TAKE_FULL, TAKE_STRINGS and TAKE_VALUES. */
bool outside_collect(const struct capture_options *options, const char *label,
                     struct collected *collected, struct error *error);

#endif
