#include "record/lines/pdb.h"

#include <string.h>

#include "base/array.h"

enum { HIDDEN_LINE = 0xfeefee, LINE_LIMIT = 0x20000000 };

/* 54fd2ac5-e925-401a-9c2a-f94f171072f8 */
static const uint8_t async_steps_kind[GUID_SIZE] = {0xc5, 0x2a, 0xfd, 0x54, 0x25, 0xe9, 0x1a, 0x40,
                                                    0x9c, 0x2a, 0xf9, 0x4f, 0x17, 0x10, 0x72, 0xf8};

bool pdb_open(struct pdb *pdb, const uint8_t *bytes, size_t size)
{
    pdb->id = tables_open_pdb(&pdb->tables, bytes, size);
    return pdb->id;
}

/* After a fault it gives zeros. */
struct blob {
    struct signature rest;
    bool is_broken;
};

static bool has_more(const struct blob *blob)
{
    return !blob->is_broken && blob->rest.at != blob->rest.end;
}

static size_t size_of(struct signature bytes)
{
    return bytes.at ? (size_t)(bytes.end - bytes.at) : 0;
}

/* Of the compressed number that comes next. */
static size_t next_size(const struct blob *blob)
{
    return !has_more(blob) || *blob->rest.at < 0x80 ? 1 : *blob->rest.at < 0xc0 ? 2 : 4;
}

static uint32_t take_unsigned(struct blob *blob)
{
    blob->is_broken |= next_size(blob) > size_of(blob->rest);
    return blob->is_broken ? 0 : signature_read_number(&blob->rest);
}

/* Its sign is in the lowest of its 7, 14 or 29 bits. */
static int64_t take_signed(struct blob *blob)
{
    size_t size = next_size(blob);
    uint32_t bits = take_unsigned(blob);
    int64_t sign = size == 1 ? 1 << 6 : size == 2 ? 1 << 13 : 1 << 28;
    return (bits >> 1) - (bits & 1 ? sign : 0);
}

static uint32_t take_word(struct blob *blob)
{
    uint32_t word = 0;
    blob->is_broken |= sizeof word > size_of(blob->rest);
    if (!blob->is_broken) {
        memcpy(&word, blob->rest.at, sizeof word);
        blob->rest.at += sizeof word;
    }
    return word;
}

/* Reads what follows a point's offset. `last_line` is negative before the first point with one. */
static uint32_t take_line(struct blob *blob, int64_t *last_line)
{
    uint32_t more_lines = take_unsigned(blob), more_columns = take_unsigned(blob);
    if (!more_lines && !more_columns)
        return 0;
    *last_line = *last_line < 0 ? take_unsigned(blob) : *last_line + take_signed(blob);
    take_unsigned(blob); /* the column */
    blob->is_broken |= *last_line < 0 || *last_line >= LINE_LIMIT;
    return *last_line == HIDDEN_LINE ? 0 : (uint32_t)*last_line;
}

bool pdb_read_points(const struct pdb *pdb, uint32_t method, struct sequence_points *points,
                     struct error *error)
{
    uint32_t row = TOKEN_KIND(method) == TOKEN_METHOD ? TOKEN_ROW(method) : 0;
    struct blob blob = {.rest = tables_blob(&pdb->tables, COLUMN_METHOD_DEBUG_POINTS, row)};
    uint32_t document = tables_number(&pdb->tables, COLUMN_METHOD_DEBUG_DOCUMENT, row);
    take_unsigned(&blob); /* the signature of its locals */
    if (!document)
        document = take_unsigned(&blob);
    int64_t offset = 0, last_line = -1;
    for (points->count = 0; has_more(&blob);) {
        uint32_t step = take_unsigned(&blob);
        if (!step && points->count) {
            document = take_unsigned(&blob);
            continue;
        }
        offset += step;
        blob.is_broken |= offset > INT32_MAX;
        if (!array_reserve(&points->items, &points->capacity, points->count + 1, error))
            return false;
        points->items[points->count++] =
            (struct sequence_point){(uint32_t)offset, {document, take_line(&blob, &last_line)}};
    }
    if (blob.is_broken)
        points->count = 0;
    return true;
}

static struct blob find_async_steps(const struct pdb *pdb, uint32_t method)
{
    const struct metadata_tables *tables = &pdb->tables;
    for (uint32_t row = 0; (row = tables_find(tables, COLUMN_CUSTOM_DEBUG_PARENT, method, row));) {
        const uint8_t *kind = tables_guid(tables, COLUMN_CUSTOM_DEBUG_KIND, row);
        if (kind && memcmp(kind, async_steps_kind, GUID_SIZE) == 0)
            return (struct blob){.rest = tables_blob(tables, COLUMN_CUSTOM_DEBUG_VALUE, row)};
    }
    return (struct blob){0};
}

void pdb_reveal_awaits(const struct pdb *pdb, uint32_t method, struct sequence_points *points)
{
    struct blob steps = find_async_steps(pdb, method);
    take_word(&steps); /* the offset of a catch handler */
    for (size_t at = 0; has_more(&steps);) {
        uint32_t yield_offset = take_word(&steps);
        take_word(&steps); /* where it resumes, and in which method */
        take_unsigned(&steps);
        while (at + 1 < points->count && points->items[at + 1].offset <= yield_offset)
            at++;
        if (at && !steps.is_broken && !points->items[at].source.line &&
            points->items[at].offset <= yield_offset)
            points->items[at].source = points->items[at - 1].source;
    }
}

static bool append(char *name, size_t *size, size_t capacity, struct signature part)
{
    size_t more = size_of(part);
    if (more >= capacity - *size || (more && memchr(part.at, '\0', more)))
        return false;
    if (more)
        memcpy(name + *size, part.at, more);
    *size += more;
    name[*size] = '\0';
    return true;
}

/* A separator, or 0 for none, and then the places of the parts that it joins. */
bool pdb_document_name(const struct pdb *pdb, uint32_t document, char *name, size_t capacity)
{
    struct blob blob = {.rest = tables_blob(&pdb->tables, COLUMN_DOCUMENT_NAME, document)};
    if (!has_more(&blob))
        return false;
    const struct signature separator = {blob.rest.at, blob.rest.at + (*blob.rest.at != 0)};
    blob.rest.at++;
    size_t size = 0;
    while (has_more(&blob))
        if (!append(name, &size, capacity, tables_blob_at(&pdb->tables, take_unsigned(&blob))) ||
            (has_more(&blob) && !append(name, &size, capacity, separator)))
            return false;
    return size && !blob.is_broken;
}
