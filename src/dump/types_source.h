/* The runtime's private structures as a source of types. */
#ifndef HEAPDB_DUMP_TYPES_SOURCE_H
#define HEAPDB_DUMP_TYPES_SOURCE_H

#include "dump/types_classes.h"
#include "dump/types_modules.h"

struct private_source {
    struct type_source source;
    const struct dump_runtime *runtime;
    struct proved_classes classes;
    bool has_sought_modules;
    struct dump_modules modules;
    bool has_met_damage; /* some class was not told of */
};

/* It reads nothing yet. */
void private_source_open(struct private_source *source, const struct dump_runtime *runtime);
/* Listed when first asked for. */
struct dump_modules *private_source_modules(struct private_source *source);
void private_source_close(struct private_source *source);

#endif
