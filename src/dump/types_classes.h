/* The words of a process that have proved to be classes, with a checked copy of each. */
#ifndef HEAPDB_DUMP_TYPES_CLASSES_H
#define HEAPDB_DUMP_TYPES_CLASSES_H

#include "base/map.h"
#include "clr/layout.h"
#include "clr/object.h"

struct proved_class {
    struct method_table *table; /* with the GC's description before it */
    bool may_have_objects;      /* else the copy has no references */
    bool is_continuation;
    /* These are for the set's user. */
    bool is_listed, has_sought_definition;
    uintptr_t module;
    uint32_t token;
};

/* Zero-initialise all but `clr`. */
struct proved_classes {
    const struct clr *clr;
    struct map by_address;
    size_t size;  /* of all copies */
    bool is_full; /* a class was refused for lack of room */
};

/* NULL unless the word is a class whose chain of parents ends. It lasts as long as the set. */
struct proved_class *proved_classes_get(struct proved_classes *classes, uintptr_t class);
void proved_classes_free(struct proved_classes *classes);

#endif
