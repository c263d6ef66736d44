/* Chunks of references. Counts and slots are guessed from the owner's class. Targets are gathered
 * by class and field, as those of one field are alike: near, in sequence, or within one range. */
#include <string.h>

#include "store/chunk.h"
#include "wire/varint.h"

_Static_assert(4 * COLUMN_CAPACITY(MAX_CHUNK_REFS) <= MAX_RAW_SIZE, "references must fit");

enum ref_column { COUNTS, SLOTS };
enum target_mode { ABSOLUTE, FROM_OWNER, FROM_PREVIOUS, TARGET_MODE_COUNT };

enum {
    MAX_FIELD_REFS = 16, /* an object with more is treated as an array */
    MODE_SAMPLE_STEP = 7,
};

static uint32_t mix(uint32_t class_id, uint64_t key)
{
    return (class_id * 0x9e3779b1U + (uint32_t)key * 0x85ebca6bU) >> 16;
}

/* The step to a slot is guessed from the reference's position, or in an array the last step. */
static uint64_t *step_guess(struct chunk_scratch *scratch, uint32_t class_id, size_t position,
                            uint64_t last_step)
{
    uint64_t key = position < MAX_FIELD_REFS ? position : MAX_FIELD_REFS + last_step;
    return &scratch->slot_steps[mix(class_id, key) % SLOT_GUESSES];
}

static uint16_t stream_of(uint32_t class_id, size_t count, uint64_t slot, uint64_t step)
{
    return mix(class_id, count <= MAX_FIELD_REFS ? slot : step) % TARGET_STREAMS;
}

static void start_guessing(struct chunk_scratch *scratch)
{
    memset(scratch->classes, 0, sizeof scratch->classes);
    memset(scratch->slot_steps, 0, sizeof scratch->slot_steps);
}

/* A stable counting sort. It goes through two halves side by side, as neighbours are often of one
 * stream, and would each wait for the count of the one before. */
static void order_by_stream(struct chunk_scratch *scratch, size_t count)
{
    const uint16_t *streams = scratch->streams;
    uint32_t early[TARGET_STREAMS] = {0}, late[TARGET_STREAMS] = {0};
    size_t half = count / 2;
    for (size_t i = 0; i < half; i++) {
        early[streams[i]]++;
        late[streams[half + i]]++;
    }
    if (count % 2)
        late[streams[count - 1]]++;
    for (uint32_t stream = 0, start = 0; stream < TARGET_STREAMS; stream++) {
        uint32_t middle = start + early[stream], end = middle + late[stream];
        early[stream] = start;
        late[stream] = middle;
        start = end;
    }
    for (size_t i = 0; i < half; i++) {
        scratch->order[early[streams[i]]++] = (uint16_t)i;
        scratch->order[late[streams[half + i]]++] = (uint16_t)(half + i);
    }
    if (count % 2)
        scratch->order[late[streams[count - 1]]] = (uint16_t)(count - 1);
}

static uint64_t distance(uint32_t to, uint32_t from)
{
    return zigzag_encode((int64_t)to - from);
}

static enum target_mode choose_mode(const struct ref *refs, const uint16_t *order, size_t count)
{
    uint32_t least = UINT32_MAX, most = 0;
    size_t samples = 0, owner_bits = 0, previous_bits = 0;
    for (size_t i = 1; i < count; i += MODE_SAMPLE_STEP, samples++) {
        const struct ref *ref = &refs[order[i]];
        least = ref->to_id < least ? ref->to_id : least;
        most = ref->to_id > most ? ref->to_id : most;
        owner_bits += bit_length(distance(ref->to_id, ref->from_id));
        previous_bits += bit_length(distance(ref->to_id, refs[order[i - 1]].to_id));
    }
    /* Random distances are on average two bits shorter than the width that they need. */
    size_t relative_bits = owner_bits < previous_bits ? owner_bits : previous_bits;
    if (samples * bit_length(most - least) <= relative_bits + 2 * samples)
        return ABSOLUTE;
    return owner_bits <= previous_bits ? FROM_OWNER : FROM_PREVIOUS;
}

static uint8_t *put_targets(uint8_t *at, const struct ref *refs, const uint16_t *order, size_t left)
{
    uint32_t previous = 0;
    for (size_t count; left > 0; left -= count, order += count) {
        count = left < COLUMN_BLOCK ? left : COLUMN_BLOCK;
        enum target_mode mode = choose_mode(refs, order, count);
        uint64_t values[COLUMN_BLOCK];
        for (size_t i = 0; i < count; i++) {
            const struct ref *ref = &refs[order[i]];
            values[i] = mode == ABSOLUTE
                            ? ref->to_id
                            : distance(ref->to_id, mode == FROM_OWNER ? ref->from_id : previous);
            previous = ref->to_id;
        }
        *at++ = (uint8_t)mode;
        at = column_put(at, values, count);
    }
    return at;
}

size_t chunk_encode_refs(struct chunk_scratch *scratch, const struct chunk_head *head,
                         const struct object *owners, const struct ref *refs, uint8_t *raw)
{
    size_t owner_count = head->last_id - head->first_id + 1, next = 0;
    start_guessing(scratch);
    for (size_t owner = 0; owner < owner_count; owner++) {
        uint32_t class_id = owners[owner].class_id, count = 0;
        while (next + count < head->row_count &&
               refs[next + count].from_id == head->first_id + owner)
            count++;
        struct class_guess *guess = &scratch->classes[class_id % CLASS_GUESSES];
        scratch->columns[COUNTS][owner] = distance(count, guess->ref_count);
        guess->ref_count = count;
        uint64_t slot = 0, step = 0;
        for (size_t position = 0; position < count; position++, next++) {
            uint64_t *guessed = step_guess(scratch, class_id, position, step);
            step = (uint64_t)refs[next].slot - slot;
            slot += step;
            scratch->columns[SLOTS][next] = zigzag_encode((int64_t)(step - *guessed));
            *guessed = step;
            scratch->streams[next] = stream_of(class_id, count, slot, step);
        }
    }
    order_by_stream(scratch, head->row_count);
    uint8_t *at = column_put(raw, scratch->columns[COUNTS], owner_count);
    at = column_put(at, scratch->columns[SLOTS], head->row_count);
    return (size_t)(put_targets(at, refs, scratch->order, head->row_count) - raw);
}

static bool get_targets(const uint8_t *at, const uint8_t *end, uint32_t object_count,
                        struct ref *refs, const uint16_t *order, size_t left)
{
    uint64_t target = 0;
    for (size_t count; left > 0; left -= count, order += count) {
        count = left < COLUMN_BLOCK ? left : COLUMN_BLOCK;
        uint64_t values[COLUMN_BLOCK];
        unsigned mode = at < end ? *at++ : TARGET_MODE_COUNT;
        if (mode >= TARGET_MODE_COUNT || !column_get(&at, end, values, count))
            return false;
        for (size_t i = 0; i < count; i++) {
            struct ref *ref = &refs[order[i]];
            uint64_t origin = mode == FROM_OWNER ? ref->from_id : target;
            target = mode == ABSOLUTE ? values[i] : origin + (uint64_t)zigzag_decode(values[i]);
            if (target < 1 || target > object_count)
                return false;
            ref->to_id = (uint32_t)target;
        }
    }
    return at == end;
}

bool chunk_decode_refs(struct chunk_scratch *scratch, const struct chunk_head *head,
                       const struct object *owners, const uint8_t *raw, uint32_t object_count,
                       struct ref *refs)
{
    const uint8_t *end = raw + head->raw_size;
    size_t owner_count = head->last_id - head->first_id + 1, next = 0;
    if (!column_get(&raw, end, scratch->columns[COUNTS], owner_count) ||
        !column_get(&raw, end, scratch->columns[SLOTS], head->row_count))
        return false;
    start_guessing(scratch);
    for (size_t owner = 0; owner < owner_count; owner++) {
        uint32_t class_id = owners[owner].class_id;
        struct class_guess *guess = &scratch->classes[class_id % CLASS_GUESSES];
        uint64_t count =
            guess->ref_count + (uint64_t)zigzag_decode(scratch->columns[COUNTS][owner]);
        if (count > head->row_count - next)
            return false;
        guess->ref_count = (uint32_t)count;
        uint64_t slot = 0, step = 0;
        for (size_t position = 0; position < count; position++, next++) {
            uint64_t *guessed = step_guess(scratch, class_id, position, step);
            step = *guessed += (uint64_t)zigzag_decode(scratch->columns[SLOTS][next]);
            slot += step;
            refs[next].from_id = head->first_id + (uint32_t)owner;
            refs[next].slot = (int64_t)slot;
            scratch->streams[next] = stream_of(class_id, count, slot, step);
        }
    }
    if (next != head->row_count)
        return false;
    order_by_stream(scratch, next);
    return get_targets(raw, end, object_count, refs, scratch->order, next);
}
