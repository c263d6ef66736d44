/* A field, as its module's metadata defines it. */
#ifndef HEAPDB_CORECLR_FIELD_DEFINITION_H
#define HEAPDB_CORECLR_FIELD_DEFINITION_H

#include "agent/coreclr/host/com.h"
#include "agent/text.h"
#include "clr/signature.h"

enum { FIELD_IS_STATIC = 0x10, FIELD_IS_LITERAL = 0x40, FIELD_HAS_ADDRESS = 0x100 };

struct field_definition {
    uint32_t flags;
    struct signature type;
};

/* Adds the field's name to `name`, unless that is NULL. */
bool field_definition_read(struct com_object *import, uint32_t token,
                           struct field_definition *field, struct text *name);

#endif
