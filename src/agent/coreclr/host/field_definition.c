#include "agent/coreclr/host/field_definition.h"

#include "agent/coreclr/host/type_names.h"

bool field_definition_read(struct com_object *import, uint32_t token,
                           struct field_definition *field, struct text *name)
{
    uint16_t units[MAX_NAME_UNITS];
    uint32_t length = 0, size = 0;
    const uint8_t *bytes = NULL;
    if (!import ||
        COM_CALL(import, IMPORT_GET_FIELD_PROPS, token, NULL, name ? units : NULL,
                 name ? MAX_NAME_UNITS : 0, name ? &length : NULL, &field->flags, &bytes,
                 &size) < 0 ||
        !size)
        return false;
    /* The first byte only says that this is a field's signature. */
    field->type = (struct signature){.at = bytes + 1, .end = bytes + size};
    if (name)
        text_add_utf16(name, units, MAX_NAME_UNITS);
    return true;
}
