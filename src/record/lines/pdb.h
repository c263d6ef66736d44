/* Reading a portable PDB (docs/design/specs/PortablePdb-Metadata.md in dotnet/runtime). Safe on any
 * bytes. */
#ifndef HEAPDB_RECORD_LINES_PDB_H
#define HEAPDB_RECORD_LINES_PDB_H

#include "base/error.h"
#include "clr/metadata_tables.h"

struct pdb {
    struct metadata_tables tables;
    const uint8_t *id; /* PDB_ID_SIZE bytes, within the file's */
};

/* The bytes must outlast `pdb`. False for anything but a portable PDB. */
bool pdb_open(struct pdb *pdb, const uint8_t *bytes, size_t size);

struct source_line {
    uint32_t document;
    uint32_t line; /* 0 for none */
};

/* Where a statement's IL starts. It has no line where the compiler hid code of its own. */
struct sequence_point {
    uint32_t offset;
    struct source_line source;
};

struct sequence_points {
    struct sequence_point *items; /* by offset; for `free` */
    size_t count, capacity;
};

/* Replaces `points`. There are none for a method that the PDB lacks or has damaged. Fails only for
 * lack of memory. */
bool pdb_read_points(const struct pdb *pdb, uint32_t method, struct sequence_points *points,
                     struct error *error);
/* The code that waits for an `await` is hidden, and so is the rest of its statement. This gives it
 * the statement's line. */
void pdb_reveal_awaits(const struct pdb *pdb, uint32_t method, struct sequence_points *points);

/* The path that the compiler saw, which may not be UTF-8. False if it is damaged or too long. */
bool pdb_document_name(const struct pdb *pdb, uint32_t document, char *name, size_t capacity);

#endif
