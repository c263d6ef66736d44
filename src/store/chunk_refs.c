/* Chunks of references. Counts and slots are guessed from the owner's class. Targets are gathered
 * by class and field, as those of one field are alike: near, in sequence, or within one range. */
#include <string.h>

#include "base/cpu.h"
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
                            uint64_t last_step, bool is_array)
{
    uint64_t key = is_array && position >= MAX_FIELD_REFS ? MAX_FIELD_REFS + last_step : position;
    return &scratch->slot_steps[mix(class_id, key) % SLOT_GUESSES];
}

/* Puts a reference at the end of its stream. */
static void join_stream(struct chunk_scratch *scratch, size_t index, uint32_t class_id,
                        uint64_t key)
{
    uint32_t stream = mix(class_id, key) % TARGET_STREAMS;
    scratch->streams[index] = (uint16_t)stream;
    scratch->ranks[index] = (uint16_t)scratch->stream_sizes[stream]++;
}

/* `starts` gets the place of each stream, when they are put one after the other. */
static void line_up_streams(const struct chunk_scratch *scratch, uint32_t *starts)
{
    for (uint32_t stream = 0, start = 0; stream < TARGET_STREAMS; stream++) {
        starts[stream] = start;
        start += scratch->stream_sizes[stream];
    }
}

static void start_guessing(struct chunk_scratch *scratch)
{
    memset(scratch->ref_counts, 0, sizeof scratch->ref_counts);
    memset(scratch->slot_steps, 0, sizeof scratch->slot_steps);
    memset(scratch->stream_sizes, 0, sizeof scratch->stream_sizes);
}

static uint64_t distance(uint32_t to, uint32_t from)
{
    return zigzag_encode((int64_t)to - from);
}

static enum target_mode choose_mode(const struct ref_ends *ends, size_t count)
{
    uint32_t least = UINT32_MAX, most = 0;
    size_t samples = 0, owner_bits = 0, previous_bits = 0;
    for (size_t i = 1; i < count; i += MODE_SAMPLE_STEP, samples++) {
        uint32_t target = ends[i].to_id;
        least = target < least ? target : least;
        most = target > most ? target : most;
        owner_bits += bit_length(distance(target, ends[i].from_id));
        previous_bits += bit_length(distance(target, ends[i - 1].to_id));
    }
    /* Random distances are on average two bits shorter than the width that they need. */
    size_t relative_bits = owner_bits < previous_bits ? owner_bits : previous_bits;
    if (samples * bit_length(most - least) <= relative_bits + 2 * samples)
        return ABSOLUTE;
    return owner_bits <= previous_bits ? FROM_OWNER : FROM_PREVIOUS;
}

/* There is a reference before the first. */
static uint8_t *put_target_block(uint8_t *at, const struct ref_ends *ends, size_t count)
{
    enum target_mode mode = choose_mode(ends, count);
    const struct ref_ends *previous = ends - 1;
    uint64_t values[COLUMN_BLOCK];
    if (mode == ABSOLUTE)
        for (size_t i = 0; i < count; i++)
            values[i] = ends[i].to_id;
    else if (mode == FROM_OWNER)
        for (size_t i = 0; i < count; i++)
            values[i] = distance(ends[i].to_id, ends[i].from_id);
    else
        for (size_t i = 0; i < count; i++)
            values[i] = distance(ends[i].to_id, previous[i].to_id);
    *at++ = (uint8_t)mode;
    return column_put(at, values, count);
}

/* With the count known, the compiler can use vectors. */
FOR_AVX2 static uint8_t *put_whole_target_block(uint8_t *at, const struct ref_ends *ends)
{
    return put_target_block(at, ends, COLUMN_BLOCK);
}

static uint8_t *put_targets(uint8_t *at, struct chunk_scratch *scratch, const struct ref *refs,
                            size_t left)
{
    _Static_assert(offsetof(struct ref, to_id) == offsetof(struct ref_ends, to_id),
                   "copied as one");
    uint32_t starts[TARGET_STREAMS];
    struct ref_ends *ends = scratch->ends;
    line_up_streams(scratch, starts);
    *ends++ = (struct ref_ends){0};
    for (size_t i = 0; i < left; i++)
        memcpy(&ends[starts[scratch->streams[i]] + scratch->ranks[i]], &refs[i], sizeof *ends);
    for (size_t count; left > 0; left -= count, ends += count) {
        count = left < COLUMN_BLOCK ? left : COLUMN_BLOCK;
        at = cpu_has_avx2 && count == COLUMN_BLOCK ? put_whole_target_block(at, ends)
                                                   : put_target_block(at, ends, count);
    }
    return at;
}

/* Takes the references from `next` on that have this owner, and gives the index after them. */
static inline size_t encode_slots(struct chunk_scratch *scratch, const struct ref *refs,
                                  size_t next, size_t row_count, uint32_t from_id,
                                  uint32_t class_id, bool is_array)
{
    uint64_t slot = 0, step = 0;
    for (size_t position = 0; next < row_count && refs[next].from_id == from_id;
         position++, next++) {
        uint64_t *guessed = step_guess(scratch, class_id, position, step, is_array);
        step = (uint64_t)refs[next].slot - slot;
        slot += step;
        scratch->columns[SLOTS][next] = zigzag_encode((int64_t)(step - *guessed));
        *guessed = step;
        join_stream(scratch, next, class_id, is_array ? step : slot);
    }
    return next;
}

size_t chunk_encode_refs(struct chunk_scratch *scratch, const struct chunk_head *head,
                         const struct object *owners, const struct ref *refs, uint8_t *raw)
{
    uint32_t from_id = head->first_id;
    size_t owner_count = head->last_id - from_id + 1, row_count = head->row_count, next = 0;
    start_guessing(scratch);
    for (size_t owner = 0; owner < owner_count; owner++, from_id++) {
        uint32_t class_id = owners[owner].class_id;
        size_t first = next;
        if (next + MAX_FIELD_REFS < row_count && refs[next + MAX_FIELD_REFS].from_id == from_id)
            next = encode_slots(scratch, refs, next, row_count, from_id, class_id, true);
        else
            next = encode_slots(scratch, refs, next, row_count, from_id, class_id, false);
        uint32_t *guessed = &scratch->ref_counts[class_id % CLASS_GUESSES];
        scratch->columns[COUNTS][owner] = distance((uint32_t)(next - first), *guessed);
        *guessed = (uint32_t)(next - first);
    }
    uint8_t *at = column_put(raw, scratch->columns[COUNTS], owner_count);
    at = column_put(at, scratch->columns[SLOTS], row_count);
    return (size_t)(put_targets(at, scratch, refs, row_count) - raw);
}

/* `*target` is the one before the block, and then its last. */
static inline bool place_targets(enum target_mode mode, const uint64_t *values, size_t count,
                                 const uint16_t *order, uint32_t object_count, uint64_t *target,
                                 struct ref *refs)
{
    uint64_t id = *target;
    for (size_t i = 0; i < count; i++) {
        struct ref *ref = &refs[order[i]];
        uint64_t origin = mode == FROM_OWNER ? ref->from_id : id;
        id = mode == ABSOLUTE ? values[i] : origin + (uint64_t)zigzag_decode(values[i]);
        if (id - 1 >= object_count)
            return false;
        ref->to_id = (uint32_t)id;
    }
    *target = id;
    return true;
}

static bool get_targets(const uint8_t *at, const uint8_t *end, struct chunk_scratch *scratch,
                        uint32_t object_count, struct ref *refs, size_t left)
{
    uint32_t starts[TARGET_STREAMS];
    uint16_t *order = scratch->order;
    line_up_streams(scratch, starts);
    for (size_t i = 0; i < left; i++)
        order[starts[scratch->streams[i]] + scratch->ranks[i]] = (uint16_t)i;
    uint64_t target = 0;
    for (size_t count; left > 0; left -= count, order += count) {
        count = left < COLUMN_BLOCK ? left : COLUMN_BLOCK;
        uint64_t values[COLUMN_BLOCK];
        unsigned mode = at < end ? *at++ : TARGET_MODE_COUNT;
        if (mode >= TARGET_MODE_COUNT || !column_get(&at, end, values, count))
            return false;
        /* A loop for each mode. */
        if (!(mode == ABSOLUTE
                  ? place_targets(ABSOLUTE, values, count, order, object_count, &target, refs)
              : mode == FROM_OWNER
                  ? place_targets(FROM_OWNER, values, count, order, object_count, &target, refs)
                  : place_targets(FROM_PREVIOUS, values, count, order, object_count, &target,
                                  refs)))
            return false;
    }
    return at == end;
}

static inline void decode_slots(struct chunk_scratch *scratch, struct ref *refs, size_t next,
                                size_t count, uint32_t from_id, uint32_t class_id, bool is_array)
{
    uint64_t slot = 0, step = 0;
    for (size_t position = 0; position < count; position++, next++) {
        uint64_t *guessed = step_guess(scratch, class_id, position, step, is_array);
        if (scratch->columns[SLOTS][next])
            *guessed += (uint64_t)zigzag_decode(scratch->columns[SLOTS][next]);
        step = *guessed;
        slot += step;
        refs[next].from_id = from_id;
        refs[next].slot = (int64_t)slot;
        join_stream(scratch, next, class_id, is_array ? step : slot);
    }
}

bool chunk_decode_refs(struct chunk_scratch *scratch, const struct chunk_head *head,
                       const struct object *owners, const uint8_t *raw, uint32_t object_count,
                       struct ref *refs)
{
    const uint8_t *end = raw + head->raw_size;
    uint32_t from_id = head->first_id;
    size_t owner_count = head->last_id - from_id + 1, row_count = head->row_count, next = 0;
    if (!column_get(&raw, end, scratch->columns[COUNTS], owner_count) ||
        !column_get(&raw, end, scratch->columns[SLOTS], row_count))
        return false;
    start_guessing(scratch);
    for (size_t owner = 0; owner < owner_count; owner++, from_id++) {
        uint32_t class_id = owners[owner].class_id;
        uint32_t *guessed = &scratch->ref_counts[class_id % CLASS_GUESSES];
        uint64_t count = *guessed;
        if (scratch->columns[COUNTS][owner]) {
            count += (uint64_t)zigzag_decode(scratch->columns[COUNTS][owner]);
            *guessed = (uint32_t)count;
        }
        if (count > row_count - next)
            return false;
        if (count > MAX_FIELD_REFS)
            decode_slots(scratch, refs, next, count, from_id, class_id, true);
        else
            decode_slots(scratch, refs, next, count, from_id, class_id, false);
        next += count;
    }
    return next == row_count && get_targets(raw, end, scratch, object_count, refs, next);
}
