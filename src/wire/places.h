/* What an agent tells of the frames on sampled stacks, from which the recorder finds their lines.
 * These messages are among those of wire/profile.h.
 *
 * WIRE_IMAGE, before its key is used:
 *   u key, the runtime's handle of the module, which replaces an earlier one;
 *   u `enum image_id_kind`; IMAGE_ID_SIZE times u, a byte of the id; text its file's path
 * WIRE_PLACE, which may come after samples that have the frame:
 *   u a time at which the code was alive; u frame; u image key, or 0 if the frame has no line;
 *   u method token; maybe `il_hash` of the IL that the runtime has;
 *   maybe the IL offset that the compiler's map gives for the frame;
 *   then to the end: u each IL offset of that map
 * WIRE_NATIVE_CODE, the x86-64 code of a frame's method, which may come just before its WIRE_PLACE:
 *   u frame; u its offset in the code; u the count of the map's entries, and for each: u native
 *   offset, s IL offset or `enum il_mark`; then to the end: u each byte of the code */
#ifndef HEAPDB_WIRE_PLACES_H
#define HEAPDB_WIRE_PLACES_H

#include <stddef.h>

#include "wire/profile.h"

enum { IMAGE_ID_SIZE = 20, WIRE_MAX_IL_OFFSETS = 4096, WIRE_MAX_NATIVE_SIZE = 64 << 10 };

/* What CoreCLR's map has in place of an IL offset. */
enum il_mark { IL_UNMAPPED = -1, IL_PROLOGUE = -2, IL_EPILOGUE = -3 };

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
