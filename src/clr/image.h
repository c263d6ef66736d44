/* Finding the metadata and the debug directory in a PE image. */
#ifndef HEAPDB_CLR_IMAGE_H
#define HEAPDB_CLR_IMAGE_H

#include "clr/memory.h"
#include "clr/metadata_tables.h"

/* A flat image lies in memory as in its file; any other by its virtual addresses. Returns a view,
 * or NULL. */
const uint8_t *image_find_metadata(const struct clr *clr, uintptr_t start, bool is_flat,
                                   uint32_t *size);

bool image_metadata_starts_at(const struct clr *clr, uintptr_t address);

/* Where a relative virtual address lies, or 0. */
uintptr_t image_locate(const struct clr *clr, uintptr_t start, bool is_flat, uint32_t address);

enum debug_entry_kind { DEBUG_CODE_VIEW = 2, DEBUG_EMBEDDED_PDB = 17, DEBUG_PDB_CHECKSUM = 19 };

struct debug_entry {
    uintptr_t data;
    uint32_t size, stamp;
};

/* Of CodeView entries it finds only that of a portable PDB. */
bool image_find_debug_entry(const struct clr *clr, uintptr_t start, bool is_flat,
                            enum debug_entry_kind kind, struct debug_entry *entry);
/* False if it was built without a portable PDB. */
bool image_read_pdb_id(const struct clr *clr, uintptr_t start, bool is_flat,
                       uint8_t id[PDB_ID_SIZE]);

#endif
