/* What the profiling API tells of modules, from the runtime's own records. It needs the layout's
 * PART_NAMES. */
#ifndef HEAPDB_CLR_MODULE_RECORDS_H
#define HEAPDB_CLR_MODULE_RECORDS_H

#include "base/bounded_text.h"
#include "clr/type_tables.h"

struct module_reader {
    const struct clr *clr;
    uintptr_t variables;
    size_t variable_count; /* in words */
    struct clr_landmarks landmarks;
    uintptr_t value_type_class;
    size_t assembly_offset, definitions_offset; /* in a module */
    uintptr_t core_assembly, lasting_loader;
};

/* Finds the core library, with no metadata. `variables` are the runtime's own. */
bool module_reader_open(struct module_reader *reader, const struct clr *clr, uintptr_t variables,
                        size_t size);

/* Visits the first `most` modules, in the order of their loading. False unless that was all. */
bool module_reader_visit(const struct module_reader *reader, size_t most,
                         void (*visit)(void *context, uintptr_t module), void *context);

struct module_image {
    uintptr_t start; /* or 0 */
    bool is_flat;
};

struct module_record {
    bool is_collectible, is_dynamic;
    /* The one that runs, and the file as it was first read. */
    struct module_image images[2];
};

/* False unless the word is a module, to which its assembly points back. Adds the last part of its
 * path to `file`, and says whether that path had a folder. */
bool module_record_read(const struct module_reader *reader, uintptr_t module,
                        struct module_record *record, struct text *file, bool *has_folder);

/* A view of the copy of an emitted module's metadata that the runtime keeps for debuggers, and
 * renews with each class that it loads; or NULL. */
const uint8_t *module_find_emitted_metadata(const struct clr *clr, uintptr_t module,
                                            uint32_t *size);

#endif
