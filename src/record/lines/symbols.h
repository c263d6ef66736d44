/* An assembly's file together with its portable PDB. Safe on any bytes. */
#ifndef HEAPDB_RECORD_LINES_SYMBOLS_H
#define HEAPDB_RECORD_LINES_SYMBOLS_H

#include "record/lines/line_choice.h"
#include "record/lines/target_files.h"
#include "wire/places.h"

/* Zero-initialise. */
struct symbols {
    struct file_bytes assembly, pdb_file;
    struct metadata_tables tables; /* of the assembly */
    struct pdb pdb;
};

enum symbols_result {
    SYMBOLS_OPEN,
    SYMBOLS_MISSING,
    SYMBOLS_UNREADABLE, /* the assembly or its PDB is damaged, too large, or not portable */
    SYMBOLS_REPLACED,   /* the assembly's file is not the one that was loaded */
    SYMBOLS_FOREIGN,    /* the PDB is of another build */
};

/* `path` and `id` are those of the loaded assembly. Call `symbols_free` whatever the result. */
enum symbols_result symbols_load(struct symbols *symbols, const struct target_files *files,
                                 const char *path, const struct image_id *id);
/* The same, once `assembly` is filled in, and `pdb_file` if there is one. */
enum symbols_result symbols_open(struct symbols *symbols, const struct image_id *id);
void symbols_free(struct symbols *symbols);

/* No code for a method that has none. */
struct il_code symbols_code(const struct symbols *symbols, uint32_t method);

#endif
