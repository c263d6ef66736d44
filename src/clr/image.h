/* Finding the metadata in a PE image that the runtime has loaded. */
#ifndef HEAPDB_CLR_IMAGE_H
#define HEAPDB_CLR_IMAGE_H

#include "clr/memory.h"

/* A flat image lies in memory as in its file; any other by its virtual addresses. Returns a view,
 * or NULL. */
const uint8_t *image_find_metadata(const struct clr *clr, uintptr_t start, bool is_flat,
                                   uint32_t *size);

#endif
