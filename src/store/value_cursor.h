/* Going through the stored values of a range of objects, field by field. */
#ifndef HEAPDB_STORE_VALUE_CURSOR_H
#define HEAPDB_STORE_VALUE_CURSOR_H

#include "store/objects.h"

struct field_value {
    uint32_t object_id; /* 0 after the last */
    const struct value_field *field;
    bool is_in_array;
    uint32_t index, length;          /* of the element, and of its array */
    uint64_t bits;                   /* of a primitive or an enum, with the sign extended */
    uint64_t parts[VALUE_MAX_PARTS]; /* the same for those of a compound */
    uint64_t place;                  /* no other value of the snapshot has it */
};

/* It points into no chunk, so others may use the reader between two calls. */
struct value_cursor {
    uint32_t last_id;
    bool is_scan;
    size_t chunk_index;
    uint32_t run_index, cell_index;
};

bool value_cursor_start(struct value_cursor *cursor, struct object_reader *reader,
                        uint32_t first_id, uint32_t last_id, struct error *error);
bool value_cursor_next(struct value_cursor *cursor, struct object_reader *reader,
                       struct field_value *value, struct error *error);

#endif
