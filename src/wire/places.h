/* What an agent tells of the frames on sampled stacks, from which the recorder finds their lines.
 * The two messages are among those of wire/profile.h.
 *
 * WIRE_IMAGE, before its key is used:
 *   u key, the runtime's handle of the module, which replaces an earlier one;
 *   u `enum image_id_kind`; IMAGE_ID_SIZE times u, a byte of the id; text its file's path
 * WIRE_PLACE, which may come after samples that have the frame:
 *   u a time at which the code was alive; u frame; u image key, or 0 if the frame has no line;
 *   u method token; maybe `il_hash` of the IL that the runtime has;
 *   maybe the IL offset that the compiler's map gives for the frame;
 *   then to the end: u each IL offset of that map */
#ifndef HEAPDB_WIRE_PLACES_H
#define HEAPDB_WIRE_PLACES_H

#include <stddef.h>

#include "wire/profile.h"

enum { IMAGE_ID_SIZE = 20, WIRE_MAX_IL_OFFSETS = 4096 };

enum image_id_kind {
    IMAGE_ID_OF_PDB,    /* from the image's CodeView entry */
    IMAGE_ID_OF_MODULE, /* its MVID, and then zeros */
    IMAGE_ID_KIND_COUNT
};

struct image_id {
    enum image_id_kind kind;
    uint8_t bytes[IMAGE_ID_SIZE];
};

/* FNV-1a. */
static inline uint32_t il_hash(const uint8_t *code, size_t size)
{
    uint32_t hash = 0x811c9dc5;
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ code[i]) * 0x01000193;
    return hash;
}

#endif
