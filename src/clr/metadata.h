/* What a module's metadata says of its types, fields and methods. */
#ifndef HEAPDB_CLR_METADATA_H
#define HEAPDB_CLR_METADATA_H

#include "base/bounded_text.h"
#include "clr/metadata_tables.h"

enum { FIELD_IS_STATIC = 0x10, FIELD_IS_LITERAL = 0x40, FIELD_HAS_ADDRESS = 0x100 };

/* A type, a reference to a type, a field or a method. */
struct metadata_item {
    uint32_t flags;
    /* The enclosing type of a nested one, or the reference to it; the type of a method that is not
     * global; else 0. */
    uint32_t owner;
    struct signature type;     /* of a field */
    struct signature constant; /* a literal field's number, if its name is read too */
};

typedef void field_visitor(void *context, uint32_t field);

/* A source of metadata has this as its first member. The functions below describe it. */
struct metadata {
    bool (*read)(const struct metadata *metadata, uint32_t token, struct metadata_item *item,
                 struct text *name);
    void (*visit_fields)(const struct metadata *metadata, uint32_t type, field_visitor *visit,
                         void *context);
    bool (*has_attribute)(const struct metadata *metadata, uint32_t token, const char *attribute);
};

/* Adds the item's own name to `name`, unless that is NULL: a type's has its namespace, but no
 * enclosing type. False, adding nothing, if there is no such item, a type's name is not UTF-8, or
 * `metadata` is NULL. */
static inline bool metadata_read(const struct metadata *metadata, uint32_t token,
                                 struct metadata_item *item, struct text *name)
{
    *item = (struct metadata_item){0};
    return metadata && TOKEN_ROW(token) && metadata->read(metadata, token, item, name);
}

/* Those that the type itself declares. */
static inline void metadata_visit_fields(const struct metadata *metadata, uint32_t type,
                                         field_visitor *visit, void *context)
{
    if (metadata && TOKEN_KIND(type) == TOKEN_TYPE_DEFINITION && TOKEN_ROW(type))
        metadata->visit_fields(metadata, type, visit, context);
}

enum { MAX_ATTRIBUTE_NAME = 128 };

/* `attribute` is the full name of a type that is not generic, in ASCII. */
static inline bool metadata_has_attribute(const struct metadata *metadata, uint32_t token,
                                          const char *attribute)
{
    return metadata && metadata->has_attribute(metadata, token, attribute);
}

static inline bool type_flags_say_nested(uint32_t flags)
{
    enum { VISIBILITY_MASK = 7, FIRST_NESTED_VISIBILITY = 2 };
    return (flags & VISIBILITY_MASK) >= FIRST_NESTED_VISIBILITY;
}

/* Takes a field's whole signature, whose first byte only says that it is one. */
static inline bool metadata_item_set_type(struct metadata_item *item, struct signature signature)
{
    if (signature.at == signature.end)
        return false;
    item->type = (struct signature){.at = signature.at + 1, .end = signature.end};
    return true;
}

/* The source that reads the bytes of an image. It allocates nothing and takes no lock. */
struct image_metadata {
    struct metadata metadata;
    struct metadata_tables tables;
};

/* As `tables_open` and `tables_open_any`. */
bool image_metadata_open(struct image_metadata *image, const uint8_t *bytes, size_t size);
bool image_metadata_open_any(struct image_metadata *image, const uint8_t *bytes, size_t size);

void image_metadata_add_assembly_name(const struct image_metadata *image, struct text *name);

#endif
