/* The tables and heaps in which a module's metadata is stored (ECMA-335, II.22 and II.24). Safe on
 * any bytes. Nothing here allocates or takes a lock. */
#ifndef HEAPDB_CLR_METADATA_TABLES_H
#define HEAPDB_CLR_METADATA_TABLES_H

#include <stddef.h>

#include "clr/signature.h"

/* A token has its table's number in the top byte, and below it a row, counted from 1. */
enum metadata_table {
    TABLE_MODULE,
    TABLE_TYPE_REF,
    TABLE_TYPE_DEF,
    TABLE_FIELD_PTR,
    TABLE_FIELD,
    TABLE_METHOD_PTR,
    TABLE_METHOD,
    TABLE_PARAM_PTR,
    TABLE_PARAM,
    TABLE_INTERFACE_IMPL,
    TABLE_MEMBER_REF,
    TABLE_CONSTANT,
    TABLE_ATTRIBUTE,
    TABLE_FIELD_MARSHAL,
    TABLE_SECURITY,
    TABLE_CLASS_LAYOUT,
    TABLE_FIELD_LAYOUT,
    TABLE_SIGNATURE,
    TABLE_EVENT_MAP,
    TABLE_EVENT_PTR,
    TABLE_EVENT,
    TABLE_PROPERTY_MAP,
    TABLE_PROPERTY_PTR,
    TABLE_PROPERTY,
    TABLE_METHOD_SEMANTICS,
    TABLE_METHOD_IMPL,
    TABLE_MODULE_REF,
    TABLE_TYPE_SPEC,
    TABLE_IMPL_MAP,
    TABLE_FIELD_RVA,
    TABLE_EDIT_LOG,
    TABLE_EDIT_MAP,
    TABLE_ASSEMBLY,
    TABLE_ASSEMBLY_PROCESSOR,
    TABLE_ASSEMBLY_OS,
    TABLE_ASSEMBLY_REF,
    TABLE_ASSEMBLY_REF_PROCESSOR,
    TABLE_ASSEMBLY_REF_OS,
    TABLE_FILE,
    TABLE_EXPORTED_TYPE,
    TABLE_RESOURCE,
    TABLE_NESTED_CLASS,
    TABLE_GENERIC_PARAM,
    TABLE_METHOD_SPEC,
    TABLE_GENERIC_CONSTRAINT,
    /* Those of a portable PDB. */
    TABLE_DOCUMENT = 0x30,
    TABLE_METHOD_DEBUG,
    TABLE_LOCAL_SCOPE,
    TABLE_LOCAL_VARIABLE,
    TABLE_LOCAL_CONSTANT,
    TABLE_IMPORT_SCOPE,
    TABLE_STATE_MACHINE,
    TABLE_CUSTOM_DEBUG,
    TABLE_COUNT
};

/* The columns that we read: the table's number, then four bits for the place in the row. */
enum metadata_column {
    COLUMN_MODULE_ID = TABLE_MODULE << 4 | 2,
    COLUMN_TYPE_REF_SCOPE = TABLE_TYPE_REF << 4,
    COLUMN_TYPE_REF_NAME,
    COLUMN_TYPE_REF_NAMESPACE,
    COLUMN_TYPE_FLAGS = TABLE_TYPE_DEF << 4,
    COLUMN_TYPE_NAME,
    COLUMN_TYPE_NAMESPACE,
    COLUMN_TYPE_FIRST_FIELD = TABLE_TYPE_DEF << 4 | 4,
    COLUMN_TYPE_FIRST_METHOD,
    COLUMN_LISTED_FIELD = TABLE_FIELD_PTR << 4,
    COLUMN_FIELD_FLAGS = TABLE_FIELD << 4,
    COLUMN_FIELD_NAME,
    COLUMN_FIELD_SIGNATURE,
    COLUMN_LISTED_METHOD = TABLE_METHOD_PTR << 4,
    COLUMN_METHOD_BODY = TABLE_METHOD << 4,
    COLUMN_METHOD_FLAGS = TABLE_METHOD << 4 | 2,
    COLUMN_METHOD_NAME,
    COLUMN_MEMBER_REF_TYPE = TABLE_MEMBER_REF << 4,
    COLUMN_CONSTANT_PARENT = TABLE_CONSTANT << 4 | 1,
    COLUMN_CONSTANT_VALUE,
    COLUMN_ATTRIBUTE_PARENT = TABLE_ATTRIBUTE << 4,
    COLUMN_ATTRIBUTE_CONSTRUCTOR,
    COLUMN_ASSEMBLY_NAME = TABLE_ASSEMBLY << 4 | 7,
    COLUMN_NESTED_TYPE = TABLE_NESTED_CLASS << 4,
    COLUMN_NESTED_ENCLOSING_TYPE,
    COLUMN_DOCUMENT_NAME = TABLE_DOCUMENT << 4,
    COLUMN_METHOD_DEBUG_DOCUMENT = TABLE_METHOD_DEBUG << 4,
    COLUMN_METHOD_DEBUG_POINTS,
    COLUMN_CUSTOM_DEBUG_PARENT = TABLE_CUSTOM_DEBUG << 4,
    COLUMN_CUSTOM_DEBUG_KIND,
    COLUMN_CUSTOM_DEBUG_VALUE,
};

enum { GUID_SIZE = 16, PDB_ID_SIZE = 20 };

struct metadata_stream {
    const uint8_t *bytes;
    size_t size;
};

struct metadata_tables {
    struct metadata_stream rows, strings, blobs, guids;
    uint64_t sorted; /* a bit for each table */
    struct table_shape {
        uint32_t offset, row_count;
        uint16_t wide_columns; /* a bit for each that has 4 bytes; the others have 2 */
        uint16_t row_size;
    } shapes[TABLE_COUNT];
};

/* The bytes must outlast `tables`. False for damaged metadata, and for the uncompressed form that
 * editors and some obfuscators write. */
bool tables_open(struct metadata_tables *tables, const uint8_t *bytes, size_t size);

/* It takes that form too, in which a run of fields or methods may be one of TABLE_FIELD_PTR or
 * TABLE_METHOD_PTR. */
bool tables_open_any(struct metadata_tables *tables, const uint8_t *bytes, size_t size);

/* As `tables_open`, for a portable PDB. Returns its id, or NULL. */
const uint8_t *tables_open_pdb(struct metadata_tables *tables, const uint8_t *bytes, size_t size);

bool tables_have(const struct metadata_tables *tables, uint32_t token);

/* These give 0, "" or no bytes for a row that does not exist and for a cell that points nowhere. */
uint32_t tables_number(const struct metadata_tables *tables, enum metadata_column column,
                       uint32_t row);
uint32_t tables_token(const struct metadata_tables *tables, enum metadata_column column,
                      uint32_t row);
/* It may not be valid UTF-8. */
const char *tables_string(const struct metadata_tables *tables, enum metadata_column column,
                          uint32_t row);
struct signature tables_blob(const struct metadata_tables *tables, enum metadata_column column,
                             uint32_t row);
struct signature tables_blob_at(const struct metadata_tables *tables, uint32_t offset);
/* GUID_SIZE bytes, or NULL. */
const uint8_t *tables_guid(const struct metadata_tables *tables, enum metadata_column column,
                           uint32_t row);

/* The next row that has `token` in the column that its table is sorted by, or 0. `after` is 0, or
 * the row found before. */
uint32_t tables_find(const struct metadata_tables *tables, enum metadata_column column,
                     uint32_t token, uint32_t after);

/* A column such as COLUMN_TYPE_FIRST_FIELD gives each row a run of another table's rows, up to
 * where the next row's run starts. */
struct row_run {
    uint32_t first, end;
};
struct row_run tables_run(const struct metadata_tables *tables, enum metadata_column column,
                          uint32_t row);
/* The row whose run has `member`, or 0. */
uint32_t tables_run_owner(const struct metadata_tables *tables, enum metadata_column column,
                          uint32_t member);

#endif
