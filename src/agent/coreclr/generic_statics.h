/* The statics of generic classes. The API takes them for those of the generic definition, so we
 * read the runtime's own structures, carefully enough to survive their being different. */
#ifndef HEAPDB_CORECLR_GENERIC_STATICS_H
#define HEAPDB_CORECLR_GENERIC_STATICS_H

#include "agent/peek.h"

/* Where the field's reference lies, which never moves; for a struct, the reference to its box.
 * Returns 0 for a field that has none, is per thread, or is not set up yet. */
uintptr_t generic_static_slot(struct peeker *peeker, unsigned major_version, uintptr_t class,
                              uint32_t token);

#endif
