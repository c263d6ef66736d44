/* Classes, which are file-wide, and their reference fields, which belong to a recording. */
#ifndef HEAPDB_STORE_CLASSES_H
#define HEAPDB_STORE_CLASSES_H

#include <stddef.h>

#include "store/store.h"

enum { MAX_CLASS_ID = 1 << 24, MAX_NAME_SIZE = 1 << 20 };

struct class_name {
    const char *name;
    const char *module;       /* NULL when unknown */
    const char *load_context; /* NULL when unknown */
    int64_t variant;          /* tells apart classes that are equal in all three; usually 0 */
};

/* Finds or adds the class. Ids count from 1 and stay small enough to index an array. */
bool class_intern(struct store *store, const struct class_name *class, uint32_t *class_id,
                  struct error *error);

struct class_field {
    uint32_t offset; /* in bytes: from the object's start, or from an array element's */
    const char *name;
};

struct class_layout {
    uint32_t array_start, element_size; /* both 0 unless an array */
    const struct class_field *fields;
    size_t field_count;
};

bool class_set_layout(struct store *store, int64_t recording_id, uint32_t class_id,
                      const struct class_layout *layout, struct error *error);

/* Every class of the file, with one recording's layouts, in memory. */
struct class_catalog;

bool class_catalog_load(struct store *store, int64_t recording_id, struct class_catalog **catalog,
                        struct error *error);
void class_catalog_free(struct class_catalog *catalog);
/* One more than the highest class id. */
uint32_t class_catalog_limit(const struct class_catalog *catalog);
/* Both give NULL for an id that is not there; a class may also lack a layout. */
const struct class_name *class_catalog_name(const struct class_catalog *catalog, uint32_t class_id);
const struct class_layout *class_catalog_layout(const struct class_catalog *catalog,
                                                uint32_t class_id);

enum field_style {
    FIELD_EXACT,     /* "next", "[12]", "[12].value", "<dependent>", "<loader>" */
    FIELD_ANY_INDEX, /* "[]", "[].value": for merging paths by shape */
};

/* Names a reference's slot (wire/heap.h). False, with an empty buffer, when it is not known. */
bool class_catalog_field(const struct class_catalog *catalog, uint32_t class_id, int64_t slot,
                         enum field_style style, char *buffer, size_t capacity);

#endif
