/* Composing names from metadata, as SOS and ClrMD spell them, and finding things by name. */
#ifndef HEAPDB_CLR_NAMES_H
#define HEAPDB_CLR_NAMES_H

#include "clr/metadata.h"

enum { MAX_TYPE_NESTING = 40 };

struct type_arguments {
    uint32_t count;
    /* Adds the name of one argument to the same text. */
    void (*add_name)(void *context, uint32_t index);
    void *context;
};

/* Adds "Namespace.Outer<A>+Inner<B>" for a type or a reference to one; if `arguments` is NULL,
 * "Namespace.Outer`1+Inner`1". A part that cannot be read is "<unknown>". Returns false if
 * enclosing types past MAX_TYPE_NESTING were left out, for "...+". */
bool names_add_type(const struct metadata *metadata, uint32_t token,
                    const struct type_arguments *arguments, struct text *name);

/* These return a token, or 0, and are for names of under 100 bytes. The type is not a nested one.
 */
uint32_t names_find_type(const struct metadata *metadata, const char *name);
uint32_t names_find_field(const struct metadata *metadata, uint32_t type, const char *name);

#endif
