/* Finding the metadata in a PE image that the runtime has loaded. Every read is a peek, as only
 * the runtime's word says how the image lies in memory. */
#ifndef HEAPDB_CORECLR_IMAGE_H
#define HEAPDB_CORECLR_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

/* A flat image lies in memory as in its file; any other by its virtual addresses. */
const uint8_t *image_find_metadata(const uint8_t *start, bool is_flat, uint32_t *size);

#endif
