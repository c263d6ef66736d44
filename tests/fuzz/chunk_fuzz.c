/* The chunk decoders, given any head and any bytes. What they accept must be in range, and must
 * come back the same through the encoder. Run it with `make fuzz-chunk`. */
#include <stdlib.h>
#include <string.h>

#include "chunk_fuzz.h"
#include "store/call_block.h"

enum { MAX_CLASS = 5000, OBJECT_COUNT = 100000 };

static struct chunk_scratch scratch;
static struct object objects[2][OBJECTS_PER_CHUNK], owners[OBJECTS_PER_CHUNK];
static struct ref refs[2][MAX_CHUNK_REFS];
static struct string_value strings[2][MAX_CHUNK_STRINGS];
static uint8_t again[MAX_RAW_SIZE];

static void require(bool condition)
{
    if (!condition)
        abort();
}

static bool try_objects(struct chunk_head head, const uint8_t *raw)
{
    if (!chunk_decode_objects(&scratch, &head, raw, MAX_CLASS, objects[0]))
        return false;
    head.raw_size = (uint32_t)chunk_encode_objects(&scratch, &head, objects[0], again);
    require(chunk_decode_objects(&scratch, &head, again, MAX_CLASS, objects[1]));
    for (size_t i = 0; i < head.row_count; i++) {
        const struct object *a = &objects[0][i], *b = &objects[1][i];
        require(a->class_id >= 1 && a->class_id <= MAX_CLASS && a->space <= SPACE_UNKNOWN &&
                a->size <= MAX_OBJECT_SIZE && (i == 0 || a[-1].address <= a->address));
        require(a->address == b->address && a->size == b->size && a->class_id == b->class_id &&
                a->generation == b->generation && a->space == b->space);
    }
    return true;
}

const struct object *chunk_fuzz_owners(void)
{
    if (owners[0].class_id == 0)
        for (uint32_t i = 0; i < OBJECTS_PER_CHUNK; i++)
            owners[i].class_id = i * i % 7 + 1;
    return owners;
}

static bool try_refs(struct chunk_head head, const uint8_t *raw)
{
    if (!chunk_decode_refs(&scratch, &head, chunk_fuzz_owners(), raw, OBJECT_COUNT, refs[0]))
        return false;
    head.raw_size = (uint32_t)chunk_encode_refs(&scratch, &head, owners, refs[0], again);
    require(chunk_decode_refs(&scratch, &head, owners, again, OBJECT_COUNT, refs[1]));
    require(memcmp(refs[0], refs[1], head.row_count * sizeof(struct ref)) == 0);
    for (const struct ref *ref = refs[0]; ref < refs[0] + head.row_count; ref++)
        require(ref->from_id >= head.first_id && ref->from_id <= head.last_id && ref->to_id >= 1 &&
                ref->to_id <= OBJECT_COUNT);
    return true;
}

static bool try_strings(struct chunk_head head, const uint8_t *raw)
{
    if (head.raw_size > MAX_CHUNK_TEXT || !chunk_decode_strings(&scratch, &head, raw, strings[0]))
        return false;
    head.raw_size = (uint32_t)chunk_encode_strings(&scratch, &head, strings[0], again);
    require(chunk_decode_strings(&scratch, &head, again, strings[1]));
    for (size_t i = 0; i < head.row_count; i++) {
        const struct string_value *a = &strings[0][i], *b = &strings[1][i];
        require(a->object_id >= head.first_id && a->object_id <= head.last_id);
        require(a->object_id == b->object_id && a->length == b->length && a->hash == b->hash &&
                a->text_size == b->text_size && memcmp(a->text, b->text, a->text_size) == 0);
    }
    return true;
}

static bool try_values(struct chunk_head head, const uint8_t *raw)
{
    static struct value_run runs[2][MAX_CHUNK_RUNS];
    static uint64_t cells[2][MAX_CHUNK_CELLS];
    if (!chunk_decode_values(&scratch, &head, raw, runs[0], cells[0]))
        return false;
    head.raw_size = (uint32_t)chunk_encode_values(&scratch, &head, runs[0], cells[0], again);
    require(chunk_decode_values(&scratch, &head, again, runs[1], cells[1]));
    for (size_t i = 0; i < head.row_count; i++) {
        const struct value_run *a = &runs[0][i], *b = &runs[1][i];
        require(a->object_id >= head.first_id && a->object_id <= head.last_id &&
                (uint64_t)a->first + a->count <= a->length);
        require(memcmp(a, b, offsetof(struct value_run, cells)) == 0 &&
                memcmp(a->cells, b->cells, sizeof *a->cells * a->count * a->width) == 0);
    }
    return true;
}

static bool try_layout(struct chunk_head head, const uint8_t *raw)
{
    struct value_layout *layout;
    require(value_layout_read(raw, head.raw_size, &layout, &(struct error){0}));
    if (!layout)
        return false;
    for (uint32_t i = 0; i < layout->field_count; i++) {
        const struct value_field *field = &layout->fields[i];
        require(field->part_count <= i && strlen(field->name) < head.raw_size &&
                field->offset + value_type_size(field->primitive) <= layout->extent);
    }
    free(layout);
    return true;
}

static bool try_call_notes(struct call_block block)
{
    static struct call_columns columns;
    static struct noted_object noted[2][CALL_BLOCK_ROWS];
    static uint8_t raw[CALL_BLOCK_CAPACITY];
    if (!block.row_count || block.row_count > CALL_BLOCK_ROWS ||
        !call_block_decode(block, OBJECT_COUNT, &columns, noted[0]))
        return false;
    for (uint32_t i = 0, before = block.id_before; i < block.row_count; i++) {
        require(noted[0][i].object_id > before && noted[0][i].object_id <= OBJECT_COUNT);
        call_block_set_row(&columns, i, noted[0][i], before);
        before = noted[0][i].object_id;
    }
    block.raw = raw;
    block.size = call_block_encode(&columns, block.row_count, raw);
    require(call_block_decode(block, OBJECT_COUNT, &columns, noted[1]));
    for (size_t i = 0; i < block.row_count; i++) {
        const struct noted_object *a = &noted[0][i], *b = &noted[1][i];
        require(a->object_id == b->object_id && a->note.parts == b->note.parts &&
                a->note.flags == b->note.flags && a->note.state == b->note.state &&
                a->note.method == b->note.method);
    }
    return true;
}

static bool try_method_names(const char *raw, size_t size)
{
    struct method_names methods = {0};
    if (!size || raw[size - 1])
        return false;
    require(method_names_decode(&methods, raw, size, &(struct error){0}));
    for (size_t start = 0, number = 0; start < size && number <= UINT16_MAX; number++) {
        const char *name = number < methods.capacity ? methods.names[number] : NULL;
        require(strncmp(name ? name : "", raw + start, CALL_MAX_NAME_BYTES - 1) == 0);
        start += strlen(raw + start) + 1;
    }
    method_names_free(&methods);
    return true;
}

bool chunk_fuzz_accepts(const uint8_t *data, size_t size)
{
    struct chunk_fuzz_prefix prefix;
    if (size < sizeof prefix || size > MAX_RAW_SIZE)
        return false;
    memcpy(&prefix, data, sizeof prefix);
    if (prefix.kind % FUZZ_KIND_COUNT == FUZZ_CALL_NOTES)
        return try_call_notes((struct call_block){data + sizeof prefix, size - sizeof prefix,
                                                  prefix.row_count, prefix.last_id});
    if (prefix.kind % FUZZ_KIND_COUNT == FUZZ_METHOD_NAMES)
        return try_method_names((const char *)data + sizeof prefix, size - sizeof prefix);
    enum chunk_kind kind = (enum chunk_kind)(prefix.kind % FUZZ_KIND_COUNT);
    struct chunk_head head = {.first_id = 1,
                              .last_id = kind == CHUNK_OBJECTS ? prefix.row_count : prefix.last_id,
                              .row_count = prefix.row_count,
                              .raw_size = (uint32_t)(size - sizeof prefix),
                              .first_address = (uint64_t)prefix.address_top << 48};
    if (!chunk_head_is_valid(kind, &head, head.last_id))
        return false;
    return (kind == CHUNK_OBJECTS         ? try_objects
            : kind == CHUNK_REFS          ? try_refs
            : kind == CHUNK_VALUES        ? try_values
            : kind == CHUNK_VALUE_LAYOUTS ? try_layout
                                          : try_strings)(head, data + sizeof prefix);
}

#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    chunk_fuzz_accepts(data, size);
    return 0;
}
#endif
