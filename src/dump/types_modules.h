/* The modules of a process that stands still, and their metadata. */
#ifndef HEAPDB_DUMP_TYPES_MODULES_H
#define HEAPDB_DUMP_TYPES_MODULES_H

#include "agent/coreclr/types/type_source.h"
#include "base/map.h"
#include "clr/module_records.h"

struct dump_runtime;

/* Zero-initialise. */
struct dump_modules {
    struct module_reader reader;
    bool is_open, is_whole;
    struct map by_id;       /* in the order of loading */
    struct map name_counts; /* of the lasting ones */
    size_t emitted_size;    /* of the copies of emitted metadata */
    size_t lacking_count;   /* how many were asked for metadata, and have none */
    const char *first_lacking;
    bool has_met_edit; /* a token was asked for that an image lacks */
};

/* Without `is_open`, no module can be read. Without `is_whole`, the list lacks some. */
void dump_modules_open(struct dump_modules *modules, const struct dump_runtime *runtime);
/* For a process that has run since: adds the new ones, and copies all emitted metadata anew. */
void dump_modules_refresh(struct dump_modules *modules);
/* After that: whether an emitted module has a class that the copy of its metadata lacks. The
 * runtime renews the copy after it loads a class, and frees the old one before it sets the new. */
bool dump_modules_are_emitting(const struct dump_modules *modules);
bool dump_modules_have_collectible(const struct dump_modules *modules);
void dump_modules_close(struct dump_modules *modules);

/* As in type_source.h. Where the metadata lacks a type, another stands in that calls it
 * "<unknown type 0x2000012>" by its token. */
const struct module *dump_modules_get(struct dump_modules *modules, uintptr_t id);
const struct metadata *dump_modules_metadata(struct dump_modules *modules, uintptr_t id,
                                             uint32_t token);
void dump_modules_visit(struct dump_modules *modules, module_visitor *visit, void *context);

#endif
