#include "clr/metadata_tables.h"

#include <string.h>

#include "clr/metadata_schema.h"

enum { ROOT_SIGNATURE = 0x424a5342 /* "BSJB" */, LONGEST_STREAM_NAME = 32, LAST_ROW = 0xffffff };
/* The flags in the header of the tables. */
enum { WIDE_HEAPS = 0x07, HAS_EXTRA_WORD = 0x40, MAY_HAVE_DELETED_ROWS = 0x80 };

/* A bit for each table that they may have. */
static const uint64_t module_tables = (UINT64_C(2) << TABLE_GENERIC_CONSTRAINT) - 1;
static const uint64_t pdb_tables = (UINT64_C(1) << TABLE_COUNT) - (UINT64_C(1) << TABLE_DOCUMENT);

/* A plain index of a table is a choice of one. */
static struct choice choice_of(uint8_t kind)
{
    return kind < FIRST_CHOICE ? (struct choice){.count = 1, .tables = {kind}}
           : kind < STRING     ? choices[kind]
                               : (struct choice){0};
}

/* --- Opening --- */

struct cursor {
    struct metadata_stream stream;
    size_t at;
    bool has_failed;
};

static void skip(struct cursor *cursor, uint64_t size)
{
    cursor->has_failed |= size > cursor->stream.size - cursor->at;
    cursor->at = cursor->has_failed ? cursor->stream.size : cursor->at + size;
}

static uint64_t take(struct cursor *cursor, size_t size)
{
    uint64_t number = 0;
    skip(cursor, size);
    if (!cursor->has_failed)
        memcpy(&number, cursor->stream.bytes + cursor->at - size, size);
    return number;
}

/* Leaves `found` empty if there is no such stream. False for a damaged list, and for a name that it
 * has twice, where we might not pick the stream that the runtime did. */
static bool find_stream(struct metadata_stream root, const char *wanted,
                        struct metadata_stream *found)
{
    struct cursor cursor = {.stream = root};
    if (take(&cursor, 4) != ROOT_SIGNATURE)
        return false;
    skip(&cursor, 8);                    /* a version and a reserved word */
    skip(&cursor, take(&cursor, 4) + 2); /* the runtime's version as text, and flags */
    *found = (struct metadata_stream){0};
    for (uint64_t left = take(&cursor, 2); left > 0; left--) {
        uint64_t offset = take(&cursor, 4), size = take(&cursor, 4);
        const char *name = (const char *)root.bytes + cursor.at;
        size_t length = strnlen(name, root.size - cursor.at);
        skip(&cursor, length / 4 * 4 + 4);
        if (cursor.has_failed || length >= LONGEST_STREAM_NAME || offset + size > root.size)
            return false;
        if (strcmp(name, wanted) != 0)
            continue;
        if (found->bytes)
            return false;
        *found = (struct metadata_stream){root.bytes + offset, size};
    }
    return !cursor.has_failed;
}

static bool is_wide(const struct metadata_tables *tables, uint8_t kind, uint64_t flags)
{
    if (kind >= STRING)
        return kind == U32 || (kind != U16 && (flags >> (kind - STRING) & 1));
    const struct choice choice = choice_of(kind);
    for (size_t i = 0; i < choice.count; i++)
        if (choice.tables[i] != NO_TABLE &&
            tables->shapes[choice.tables[i]].row_count >> (16 - choice.tag_bits))
            return true;
    return false;
}

/* Tables that are not among `own` may come with row counts, which only decide the cells' widths. */
static bool lay_out(struct metadata_tables *tables, uint64_t own, bool is_uncompressed)
{
    struct cursor cursor = {.stream = tables->rows};
    skip(&cursor, 4);
    uint64_t major = take(&cursor, 1), minor = take(&cursor, 1), flags = take(&cursor, 1);
    skip(&cursor, 1);
    uint64_t present = take(&cursor, 8);
    tables->sorted = take(&cursor, 8);
    if (is_uncompressed)
        flags &= ~(uint64_t)MAY_HAVE_DELETED_ROWS;
    if (major < 1 || major > 2 || minor || (flags & ~(uint64_t)(WIDE_HEAPS | HAS_EXTRA_WORD)) ||
        (present & ~own))
        return false;
    for (size_t table = 0; table < TABLE_COUNT; table++)
        if (present >> table & 1)
            tables->shapes[table].row_count = (uint32_t)take(&cursor, 4);
    skip(&cursor, flags & HAS_EXTRA_WORD ? 4 : 0);
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        struct table_shape *shape = &tables->shapes[table];
        for (size_t place = 0; schema[table][place]; place++) {
            bool has_four_bytes = is_wide(tables, schema[table][place], flags);
            shape->wide_columns |= (uint16_t)(has_four_bytes << place);
            shape->row_size = (uint16_t)(shape->row_size + (has_four_bytes ? 4 : 2));
        }
    }
    for (size_t table = 0; table < TABLE_COUNT; table++) {
        struct table_shape *shape = &tables->shapes[table];
        shape->row_count = own >> table & 1 ? shape->row_count : 0;
        shape->offset = (uint32_t)cursor.at;
        skip(&cursor, (uint64_t)shape->row_count * shape->row_size);
        cursor.has_failed |= shape->row_count > LAST_ROW;
    }
    /* With these, a type's members would not be a run of rows. */
    bool has_lists =
        tables->shapes[TABLE_FIELD_PTR].row_count || tables->shapes[TABLE_METHOD_PTR].row_count;
    return !cursor.has_failed && (is_uncompressed || !has_lists);
}

static bool open_tables(struct metadata_tables *tables, struct metadata_stream root, uint64_t own,
                        bool is_uncompressed)
{
    struct metadata_stream other, *strings = &tables->strings;
    if (!find_stream(root, is_uncompressed ? "#~" : "#-", &other) || other.bytes ||
        !find_stream(root, is_uncompressed ? "#-" : "#~", &tables->rows) ||
        !find_stream(root, "#Strings", strings) || !find_stream(root, "#Blob", &tables->blobs) ||
        !find_stream(root, "#GUID", &tables->guids) || !lay_out(tables, own, is_uncompressed)) {
        *tables = (struct metadata_tables){0};
        return false;
    }
    /* So that every string ends inside its heap. */
    while (strings->size && strings->bytes[strings->size - 1])
        strings->size--;
    return true;
}

bool tables_open(struct metadata_tables *tables, const uint8_t *bytes, size_t size)
{
    *tables = (struct metadata_tables){0};
    return open_tables(tables, (struct metadata_stream){bytes, size}, module_tables, false);
}

bool tables_open_any(struct metadata_tables *tables, const uint8_t *bytes, size_t size)
{
    const struct metadata_stream root = {bytes, size};
    struct metadata_stream delta;
    /* That stream marks an edit, in which all columns are wide. */
    return tables_open(tables, bytes, size) || (find_stream(root, "#JTD", &delta) && !delta.bytes &&
                                                open_tables(tables, root, module_tables, true));
}

/* Its "#Pdb" stream has the id, the entry point's token, and the row counts of the module. */
const uint8_t *tables_open_pdb(struct metadata_tables *tables, const uint8_t *bytes, size_t size)
{
    const struct metadata_stream root = {bytes, size};
    struct cursor cursor = {0};
    *tables = (struct metadata_tables){0};
    if (!find_stream(root, "#Pdb", &cursor.stream))
        return NULL;
    skip(&cursor, PDB_ID_SIZE + 4);
    uint64_t counted = take(&cursor, 8);
    for (size_t table = 0; table < TABLE_COUNT; table++)
        tables->shapes[table].row_count = counted >> table & 1 ? (uint32_t)take(&cursor, 4) : 0;
    if (!cursor.has_failed && !(counted & ~module_tables) &&
        open_tables(tables, root, pdb_tables, false))
        return cursor.stream.bytes;
    *tables = (struct metadata_tables){0};
    return NULL;
}

/* --- Cells --- */

static uint8_t kind_of(enum metadata_column column)
{
    return schema[column >> 4][column & 15];
}

static uint32_t row_count(const struct metadata_tables *tables, enum metadata_column column)
{
    return tables->shapes[column >> 4].row_count;
}

bool tables_have(const struct metadata_tables *tables, uint32_t token)
{
    return token >> 24 < TABLE_COUNT &&
           TOKEN_ROW(token) - 1 < tables->shapes[token >> 24].row_count;
}

uint32_t tables_number(const struct metadata_tables *tables, enum metadata_column column,
                       uint32_t row)
{
    const struct table_shape *shape = &tables->shapes[column >> 4];
    if (row - 1 >= shape->row_count)
        return 0;
    const uint8_t *cell = tables->rows.bytes + shape->offset + (size_t)(row - 1) * shape->row_size;
    unsigned wide = shape->wide_columns;
    for (unsigned before = column & 15; before > 0; before--, wide >>= 1)
        cell += wide & 1 ? 4 : 2;
    uint32_t number = 0;
    memcpy(&number, cell, wide & 1 ? 4 : 2);
    return number;
}

uint32_t tables_token(const struct metadata_tables *tables, enum metadata_column column,
                      uint32_t row)
{
    const struct choice choice = choice_of(kind_of(column));
    uint32_t cell = tables_number(tables, column, row), target = cell >> choice.tag_bits;
    uint32_t tag = cell - (target << choice.tag_bits);
    if (tag >= choice.count || target > LAST_ROW)
        return 0;
    uint32_t token = (uint32_t)choice.tables[tag] << 24 | target;
    return tables_have(tables, token) ? token : 0;
}

const char *tables_string(const struct metadata_tables *tables, enum metadata_column column,
                          uint32_t row)
{
    uint32_t offset = tables_number(tables, column, row);
    return offset && offset < tables->strings.size ? (const char *)tables->strings.bytes + offset
                                                   : "";
}

struct signature tables_blob(const struct metadata_tables *tables, enum metadata_column column,
                             uint32_t row)
{
    return tables_blob_at(tables, tables_number(tables, column, row));
}

struct signature tables_blob_at(const struct metadata_tables *tables, uint32_t offset)
{
    const struct metadata_stream *heap = &tables->blobs;
    if (!offset || offset >= heap->size)
        return (struct signature){0};
    struct signature blob = {.at = heap->bytes + offset, .end = heap->bytes + heap->size};
    uint32_t size = signature_read_number(&blob);
    blob.end = blob.at + (size <= (size_t)(blob.end - blob.at) ? size : 0);
    return blob;
}

const uint8_t *tables_guid(const struct metadata_tables *tables, enum metadata_column column,
                           uint32_t row)
{
    size_t number = tables_number(tables, column, row);
    return number && number <= tables->guids.size / GUID_SIZE
               ? tables->guids.bytes + (number - 1) * GUID_SIZE
               : NULL;
}

/* --- Searching --- */

/* The column ascends. */
static uint32_t count_rows_below(const struct metadata_tables *tables, enum metadata_column column,
                                 uint32_t cell)
{
    uint32_t low = 0, high = row_count(tables, column);
    while (low < high) {
        uint32_t middle = (low + high) / 2;
        if (tables_number(tables, column, middle + 1) < cell)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

uint32_t tables_find(const struct metadata_tables *tables, enum metadata_column column,
                     uint32_t token, uint32_t after)
{
    const struct choice choice = choice_of(kind_of(column));
    const uint8_t *table = memchr(choice.tables, (int)(token >> 24), choice.count);
    if (!table)
        return 0;
    uint32_t cell = TOKEN_ROW(token) << choice.tag_bits | (uint32_t)(table - choice.tables);
    bool is_sorted = tables->sorted >> (column >> 4) & 1;
    if (is_sorted && !after)
        after = count_rows_below(tables, column, cell);
    for (uint32_t row = after + 1; row <= row_count(tables, column); row++) {
        if (tables_number(tables, column, row) == cell)
            return row;
        if (is_sorted)
            break;
    }
    return 0;
}

struct row_run tables_run(const struct metadata_tables *tables, enum metadata_column column,
                          uint32_t row)
{
    uint32_t limit = tables->shapes[kind_of(column)].row_count + 1;
    uint32_t first = tables_number(tables, column, row);
    uint32_t end = row < row_count(tables, column) ? tables_number(tables, column, row + 1) : limit;
    return first && first <= end && end <= limit ? (struct row_run){first, end}
                                                 : (struct row_run){0};
}

uint32_t tables_run_owner(const struct metadata_tables *tables, enum metadata_column column,
                          uint32_t member)
{
    return count_rows_below(tables, column, member + 1);
}
