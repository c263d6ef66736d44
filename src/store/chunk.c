/* Chunks of objects and of strings. */
#include "store/chunk.h"

#include "store/checksum.h"
#include "wire/varint.h"

_Static_assert(6 * COLUMN_CAPACITY(OBJECTS_PER_CHUNK) <= MAX_RAW_SIZE, "objects must fit");
_Static_assert(4 * COLUMN_CAPACITY(MAX_CHUNK_STRINGS) + MAX_CHUNK_TEXT <= MAX_RAW_SIZE,
               "strings must fit");

enum object_column { CLASS_MISSED, CLASS_IDS, SIZE_MISSED, SIZES, GAPS, PLACES };
enum string_column { ID_STEPS, LENGTHS, HASHES, TEXT_EXCESS, STRING_COLUMN_COUNT };

uint32_t chunk_head_checksum(enum chunk_kind kind, size_t position, const struct chunk_head *head)
{
    return CHECKSUM_OF(0, kind, (int64_t)position, head->first_id, head->last_id, head->row_count,
                       (int64_t)head->first_address, head->raw_size, (int64_t)head->checksum);
}

bool chunk_head_is_valid(enum chunk_kind kind, const struct chunk_head *head, uint32_t object_count)
{
    if (head->first_id < 1 || head->first_id > head->last_id || head->last_id > object_count ||
        head->row_count < 1 || head->raw_size < 1 || head->raw_size > MAX_RAW_SIZE)
        return false;
    if (kind == CHUNK_STRINGS)
        return head->row_count <= MAX_CHUNK_STRINGS;
    if (kind == CHUNK_VALUES || kind == CHUNK_VALUE_LAYOUTS)
        return head->row_count <= MAX_CHUNK_RUNS;
    if ((head->first_id - 1) / OBJECTS_PER_CHUNK != (head->last_id - 1) / OBJECTS_PER_CHUNK)
        return false;
    if (kind == CHUNK_REFS)
        return head->row_count <= MAX_CHUNK_REFS;
    return head->row_count == head->last_id - head->first_id + 1 &&
           (head->row_count == OBJECTS_PER_CHUNK ||
            (head->first_id % OBJECTS_PER_CHUNK == 1 && head->last_id == object_count));
}

/* Where the next object starts if there is no gap. An import may have no addresses at all. */
static uint64_t address_after(const struct object *object)
{
    return object->address ? object->address + ((object->size + 7) & ~(uint64_t)7) : 0;
}

static struct class_guess *start_guessing(struct chunk_scratch *scratch)
{
    memset(scratch->classes, 0, sizeof scratch->classes);
    return &scratch->classes[0];
}

size_t chunk_encode_objects(struct chunk_scratch *scratch, const struct chunk_head *head,
                            const struct object *objects, uint8_t *raw)
{
    uint64_t(*columns)[MAX_CHUNK_REFS] = scratch->columns;
    struct class_guess *guess = start_guessing(scratch);
    uint64_t expected = head->first_address;
    size_t count = head->row_count, class_misses = 0, size_misses = 0;
    for (size_t i = 0; i < count; i++) {
        const struct object *object = &objects[i];
        uint64_t gap = object->address - expected;
        columns[GAPS][i] = zigzag_encode((int64_t)(gap - guess->gap_after));
        guess->gap_after = gap;
        expected = address_after(object);

        columns[CLASS_IDS][class_misses] = object->class_id;
        class_misses += columns[CLASS_MISSED][i] = object->class_id != guess->next_class_id;
        guess->next_class_id = object->class_id;
        guess = &scratch->classes[object->class_id % CLASS_GUESSES];

        columns[SIZES][size_misses] = object->size;
        size_misses += columns[SIZE_MISSED][i] = object->size != guess->size;
        guess->size = object->size;
        columns[PLACES][i] = object->generation + (uint64_t)object->space * 4;
    }
    uint8_t *at = column_put(raw, columns[CLASS_MISSED], count);
    at = column_put(at, columns[CLASS_IDS], class_misses);
    at = column_put(at, columns[SIZE_MISSED], count);
    at = column_put(at, columns[SIZES], size_misses);
    at = column_put(at, columns[GAPS], count);
    return (size_t)(column_put(at, columns[PLACES], count) - raw);
}

/* A column of flags, then a value for each flag that is set. */
static bool get_misses(const uint8_t **at, const uint8_t *end, uint64_t *missed, uint64_t *values,
                       size_t count)
{
    if (!column_get(at, end, missed, count))
        return false;
    size_t misses = 0;
    for (size_t i = 0; i < count; i++)
        misses += missed[i] != 0;
    return column_get(at, end, values, misses);
}

bool chunk_decode_objects(struct chunk_scratch *scratch, const struct chunk_head *head,
                          const uint8_t *raw, uint32_t max_class_id, struct object *objects)
{
    uint64_t(*columns)[MAX_CHUNK_REFS] = scratch->columns;
    const uint8_t *end = raw + head->raw_size;
    size_t count = head->row_count;
    if (!get_misses(&raw, end, columns[CLASS_MISSED], columns[CLASS_IDS], count) ||
        !get_misses(&raw, end, columns[SIZE_MISSED], columns[SIZES], count) ||
        !column_get(&raw, end, columns[GAPS], count) ||
        !column_get(&raw, end, columns[PLACES], count) || raw != end)
        return false;

    struct class_guess *guess = start_guessing(scratch);
    const uint64_t *class_ids = columns[CLASS_IDS], *sizes = columns[SIZES];
    uint64_t expected = head->first_address, address = expected;
    for (size_t i = 0; i < count; i++) {
        uint64_t previous = address, place = columns[PLACES][i];
        guess->gap_after += (uint64_t)zigzag_decode(columns[GAPS][i]);
        address = expected + guess->gap_after;
        uint64_t class_id = columns[CLASS_MISSED][i] ? *class_ids++ : guess->next_class_id;
        guess->next_class_id = (uint32_t)class_id;
        guess = &scratch->classes[class_id % CLASS_GUESSES];
        if (columns[SIZE_MISSED][i])
            guess->size = *sizes++;
        if (address < previous || class_id < 1 || class_id > max_class_id ||
            guess->size > MAX_OBJECT_SIZE || place / 4 > SPACE_UNKNOWN)
            return false;
        objects[i] = (struct object){.address = address,
                                     .size = guess->size,
                                     .class_id = (uint32_t)class_id,
                                     .generation = place % 4,
                                     .space = (uint8_t)(place / 4)};
        expected = address_after(&objects[i]);
    }
    return true;
}

size_t chunk_encode_strings(struct chunk_scratch *scratch, const struct chunk_head *head,
                            const struct string_value *strings, uint8_t *raw)
{
    uint32_t previous_id = head->first_id - 1;
    for (size_t i = 0; i < head->row_count; i++) {
        const struct string_value *string = &strings[i];
        scratch->columns[ID_STEPS][i] = string->object_id - previous_id;
        scratch->columns[LENGTHS][i] = string->length;
        scratch->columns[HASHES][i] = string->hash;
        scratch->columns[TEXT_EXCESS][i] =
            zigzag_encode((int64_t)string->text_size - string->length);
        previous_id = string->object_id;
    }
    uint8_t *at = raw;
    for (size_t column = 0; column < STRING_COLUMN_COUNT; column++)
        at = column_put(at, scratch->columns[column], head->row_count);
    for (size_t i = 0; i < head->row_count; i++)
        at = mempcpy(at, strings[i].text, strings[i].text_size);
    return (size_t)(at - raw);
}

bool chunk_decode_strings(struct chunk_scratch *scratch, const struct chunk_head *head,
                          const uint8_t *raw, struct string_value *strings)
{
    const uint8_t *end = raw + head->raw_size;
    for (size_t column = 0; column < STRING_COLUMN_COUNT; column++)
        if (!column_get(&raw, end, scratch->columns[column], head->row_count))
            return false;
    uint32_t id = head->first_id - 1;
    for (size_t i = 0; i < head->row_count; i++) {
        uint64_t step = scratch->columns[ID_STEPS][i], length = scratch->columns[LENGTHS][i];
        uint64_t text_size = length + (uint64_t)zigzag_decode(scratch->columns[TEXT_EXCESS][i]);
        if (step < 1 || step > head->last_id - id || length > UINT32_MAX ||
            text_size > MAX_STRING_TEXT_SIZE || text_size > (size_t)(end - raw))
            return false;
        id += (uint32_t)step;
        strings[i] = (struct string_value){.object_id = id,
                                           .length = (uint32_t)length,
                                           .hash = scratch->columns[HASHES][i],
                                           .text = (const char *)raw,
                                           .text_size = (uint32_t)text_size};
        raw += text_size;
    }
    return raw == end;
}
