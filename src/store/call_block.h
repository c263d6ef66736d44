/* The bytes of one row of `call_blocks`, before compression: notes, or the methods' names. */
#ifndef HEAPDB_STORE_CALL_BLOCK_H
#define HEAPDB_STORE_CALL_BLOCK_H

#include "base/error.h"
#include "store/column.h"
#include "wire/calls.h"

enum { CALL_BLOCK_ROWS = 16384, CALL_COLUMN_COUNT = 5, CALL_MAX_NAME_BYTES = 4096 };

#define CALL_BLOCK_CAPACITY (CALL_COLUMN_COUNT * COLUMN_CAPACITY(CALL_BLOCK_ROWS))

struct noted_object {
    uint32_t object_id;
    struct call_note note;
};

/* Zero-initialise. */
struct method_names {
    char **names; /* by number; NULL for a method without one */
    size_t capacity;
};

bool method_names_set(struct method_names *methods, uint16_t number, const char *name,
                      struct error *error);
void method_names_free(struct method_names *methods);
/* `raw` ends with a NUL. */
bool method_names_decode(struct method_names *methods, const char *raw, size_t size,
                         struct error *error);

struct call_columns {
    uint64_t cells[CALL_COLUMN_COUNT][CALL_BLOCK_ROWS];
};

/* `id_before` is that of the note before, in whichever block, or 0. */
void call_block_set_row(struct call_columns *columns, size_t row, struct noted_object object,
                        uint32_t id_before);
/* Returns the size, which is at most CALL_BLOCK_CAPACITY. */
size_t call_block_encode(const struct call_columns *columns, size_t row_count, uint8_t *raw);

struct call_block {
    const uint8_t *raw;
    size_t size, row_count; /* at most CALL_BLOCK_ROWS */
    uint32_t id_before;     /* at most the number of objects */
};

/* False when it is damaged. */
bool call_block_decode(struct call_block block, uint64_t object_count, struct call_columns *scratch,
                       struct noted_object *objects);

#endif
