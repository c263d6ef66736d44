/* Chunks of objects and of strings. */
#include "store/chunk.h"

#include "base/cpu.h"
#include "store/checksum.h"
#include "wire/varint.h"

_Static_assert(6 * COLUMN_CAPACITY(OBJECTS_PER_CHUNK) <= MAX_RAW_SIZE, "objects must fit");
_Static_assert(4 * COLUMN_CAPACITY(MAX_CHUNK_STRINGS) + MAX_CHUNK_TEXT <= MAX_RAW_SIZE,
               "strings must fit");

enum object_column { CLASS_MISSED, CLASS_IDS, SIZE_MISSED, SIZES, GAPS, PLACES, COLUMN_COUNT };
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

struct guesser {
    struct class_guess *classes, *guess; /* that of the object before */
    uint64_t expected_address;
    uint64_t *next_class_id, *next_size; /* where the next miss goes */
};

/* Fills a block of each column that has a value for every object. */
static void guess_block(struct guesser *state, const struct object *objects, size_t count,
                        uint64_t block[COLUMN_COUNT][COLUMN_BLOCK])
{
    struct guesser guesser = *state; /* a copy can stay in registers */
    memset(block[CLASS_MISSED], 0, sizeof *block);
    memset(block[SIZE_MISSED], 0, sizeof *block);
    memset(block[GAPS], 0, sizeof *block);
    for (size_t i = 0; i < count; i++) {
        const struct object object = objects[i];
        struct class_guess *guess = guesser.guess;
        uint64_t gap = object.address - guesser.expected_address;
        if (gap != guess->gap_after) {
            block[GAPS][i] = zigzag_encode((int64_t)(gap - guess->gap_after));
            guess->gap_after = gap;
        }
        if (object.class_id != guess->next_class_id) {
            block[CLASS_MISSED][i] = 1;
            *guesser.next_class_id++ = guess->next_class_id = object.class_id;
        }
        guess = guesser.guess = &guesser.classes[object.class_id % CLASS_GUESSES];
        if (object.size != guess->size) {
            block[SIZE_MISSED][i] = 1;
            *guesser.next_size++ = guess->size = object.size;
        }
        block[PLACES][i] = object.generation + (uint64_t)object.space * 4;
        guesser.expected_address = address_after(&object);
    }
    *state = guesser;
}

static uint8_t *copy_packed(uint8_t *at, const void *start, const uint8_t *end)
{
    return mempcpy(at, start, (size_t)(end - (const uint8_t *)start));
}

/* Each block is packed at once, while it is in the cache. The packed columns wait in the scratch
 * until those before them are complete. */
size_t chunk_encode_objects(struct chunk_scratch *scratch, const struct chunk_head *head,
                            const struct object *objects, uint8_t *raw)
{
    _Static_assert(COLUMN_CAPACITY(OBJECTS_PER_CHUNK) <= sizeof *scratch->columns, "must fit");
    uint64_t(*columns)[MAX_CHUNK_REFS] = scratch->columns;
    struct guesser guesser = {.classes = scratch->classes,
                              .guess = start_guessing(scratch),
                              .expected_address = head->first_address,
                              .next_class_id = columns[CLASS_IDS],
                              .next_size = columns[SIZES]};
    uint8_t *at = raw, *size_flags_end = (uint8_t *)columns[SIZE_MISSED];
    uint8_t *gaps_end = (uint8_t *)columns[GAPS], *places_end = (uint8_t *)columns[PLACES];
    for (size_t left = head->row_count, count; left > 0; left -= count, objects += count) {
        uint64_t block[COLUMN_COUNT][COLUMN_BLOCK];
        count = left < COLUMN_BLOCK ? left : COLUMN_BLOCK;
        guess_block(&guesser, objects, count, block);
        at = column_put(at, block[CLASS_MISSED], count);
        size_flags_end = column_put(size_flags_end, block[SIZE_MISSED], count);
        gaps_end = column_put(gaps_end, block[GAPS], count);
        places_end = column_put(places_end, block[PLACES], count);
    }
    at = column_put(at, columns[CLASS_IDS], (size_t)(guesser.next_class_id - columns[CLASS_IDS]));
    at = copy_packed(at, columns[SIZE_MISSED], size_flags_end);
    at = column_put(at, columns[SIZES], (size_t)(guesser.next_size - columns[SIZES]));
    at = copy_packed(at, columns[GAPS], gaps_end);
    return (size_t)(copy_packed(at, columns[PLACES], places_end) - raw);
}

/* The misses of one guess: a flag for each object, and a value for each flag that is set. */
struct misses {
    bool is_missed[OBJECTS_PER_CHUNK];
    const uint64_t *values;
};

static size_t narrow_flags(const uint64_t *restrict block, bool *restrict flags)
{
    size_t set_count = 0;
    for (size_t i = 0; i < COLUMN_BLOCK; i++) {
        uint32_t is_set = (uint32_t)(block[i] | block[i] >> 32) != 0;
        flags[i] = is_set;
        set_count += is_set;
    }
    return set_count;
}

FOR_AVX2 static size_t narrow_flags_with_avx2(const uint64_t *block, bool *flags)
{
    return narrow_flags(block, flags);
}

static bool get_misses(const uint8_t **at, const uint8_t *end, size_t count, uint64_t *room,
                       struct misses *misses)
{
    size_t miss_count = 0;
    for (size_t done = 0; done < count; done += COLUMN_BLOCK) {
        uint64_t block[COLUMN_BLOCK];
        size_t size = count - done < COLUMN_BLOCK ? count - done : COLUMN_BLOCK;
        if (!column_get(at, end, block, size))
            return false;
        memset(block + size, 0, (COLUMN_BLOCK - size) * sizeof *block);
        miss_count +=
            (cpu_has_avx2 ? narrow_flags_with_avx2 : narrow_flags)(block, misses->is_missed + done);
    }
    misses->values = room;
    return column_get(at, end, room, miss_count);
}

bool chunk_decode_classes(struct chunk_scratch *scratch, const struct chunk_head *head,
                          const uint8_t *raw, struct object *objects)
{
    struct misses classes;
    size_t count = head->row_count;
    if (!get_misses(&raw, raw + head->raw_size, count, scratch->columns[CLASS_IDS], &classes))
        return false;
    uint32_t next_ids[CLASS_GUESSES] = {0}, class_id = 0;
    const uint64_t *missed_id = classes.values;
    for (size_t i = 0; i < count; i++) {
        uint32_t *guess = &next_ids[class_id % CLASS_GUESSES];
        if (classes.is_missed[i])
            *guess = (uint32_t)*missed_id++;
        objects[i].class_id = class_id = *guess;
    }
    return true;
}

bool chunk_decode_objects(struct chunk_scratch *scratch, const struct chunk_head *head,
                          const uint8_t *raw, uint32_t max_class_id, struct object *objects)
{
    const uint8_t *end = raw + head->raw_size;
    size_t count = head->row_count;
    struct misses classes, sizes;
    const uint64_t *gaps = scratch->columns[GAPS], *places = scratch->columns[PLACES];
    if (!get_misses(&raw, end, count, scratch->columns[CLASS_IDS], &classes) ||
        !get_misses(&raw, end, count, scratch->columns[SIZES], &sizes) ||
        !column_get(&raw, end, scratch->columns[GAPS], count) ||
        !column_get(&raw, end, scratch->columns[PLACES], count) || raw != end)
        return false;

    /* A guess is checked when it is made. Only the first ones, which are 0, were not. */
    struct class_guess *guess = start_guessing(scratch);
    const uint64_t *missed_id = classes.values, *missed_size = sizes.values;
    uint64_t expected = head->first_address, address = expected;
    for (size_t i = 0; i < count; i++) {
        uint64_t previous = address, place = places[i];
        if (gaps[i])
            guess->gap_after += (uint64_t)zigzag_decode(gaps[i]);
        address = expected + guess->gap_after;
        if (classes.is_missed[i]) {
            if (*missed_id > max_class_id)
                return false;
            guess->next_class_id = (uint32_t)*missed_id++;
        }
        uint32_t class_id = guess->next_class_id;
        guess = &scratch->classes[class_id % CLASS_GUESSES];
        if (sizes.is_missed[i]) {
            if (*missed_size > MAX_OBJECT_SIZE)
                return false;
            guess->size = *missed_size++;
        }
        if (address < previous || class_id == 0 || place / 4 > SPACE_UNKNOWN)
            return false;
        struct object *object = &objects[i];
        object->address = address;
        object->size = guess->size;
        object->class_id = class_id;
        object->generation = place % 4;
        object->space = (uint8_t)(place / 4);
        expected = address_after(object);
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
