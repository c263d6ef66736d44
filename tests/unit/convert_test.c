/* A stream that fills many chunks, on one thread and on several. */
#include <stdio.h>
#include <stdlib.h>

#include "replay.h"
#include "store/chunk.h"
#include "suite.h"
#include "wire/objects.h"
#include "wire/places.h"

/* Each object has a place of its own, and free space fills the rest of that. */
enum { OBJECT_COUNT = 100000, FIRST_ADDRESS = 1 << 20, PLACE_SIZE = 64 };
enum { NODE_CLASS = 1, LEAF_CLASS, ARRAY_CLASS, NODE_SIZE = 32, NODE_SLOTS = 2 };
enum { REGION_OBJECTS = 5000, WALKERS = 3, FRAME_SIZE = 50000 };
/* The array's middle part dangles, and is longer than two chunks. */
enum { ARRAY_INDEX = 70001, ARRAY_LENGTH = 150000, DANGLING_FROM = 40000, DANGLING_TO = 110000 };

static uint64_t address_of(uint64_t index)
{
    return FIRST_ADDRESS + index * PLACE_SIZE;
}

static uint32_t class_of(uint64_t index)
{
    return index == ARRAY_INDEX ? ARRAY_CLASS : index % 3 ? NODE_CLASS : LEAF_CLASS;
}

static uint64_t size_of(uint64_t index)
{
    return class_of(index) == NODE_CLASS ? NODE_SIZE : 24 + index % 41;
}

static uint64_t slot_count_of(uint64_t index)
{
    return index == ARRAY_INDEX ? ARRAY_LENGTH : class_of(index) == NODE_CLASS ? NODE_SLOTS : 0;
}

/* Slots count from 1. 0 for null. */
static uint64_t target_of(uint64_t index, uint64_t slot)
{
    uint64_t mixed = index * 7919 + slot * 104729;
    bool dangles = mixed % 101 == 0 || (slot >= DANGLING_FROM && slot < DANGLING_TO);
    return mixed % 11 == 0 ? 0 : address_of(mixed % OBJECT_COUNT) + (dangles ? 16 : 0);
}

static uint8_t *put_elements(uint8_t *at, uint64_t index)
{
    uint64_t last_slot = 0, last_target = address_of(index);
    for (uint64_t slot = 1; slot <= ARRAY_LENGTH; slot++) {
        uint64_t target = target_of(index, slot);
        if (!target)
            continue;
        at = varint_put(at, zigzag_encode((int64_t)(slot - last_slot)) + 1);
        at = distance_put(at, target - last_target);
        last_slot = slot;
        last_target = target;
    }
    return varint_put(at, 0);
}

static uint8_t *put_object(uint8_t *at, uint64_t index)
{
    uint32_t number = class_of(index);
    if (number == NODE_CLASS) {
        *at++ = NODE_CLASS << OBJECT_FORM_BITS | OBJECT_SHAPED;
        for (uint64_t slot = 1; slot <= NODE_SLOTS; slot++) {
            uint64_t target = target_of(index, slot);
            at = distance_put(at, target ? target - address_of(index) - SHAPED_ORIGIN : 0);
        }
    } else {
        uint32_t form = number == LEAF_CLASS ? OBJECT_PLAIN : OBJECT_LISTED;
        at = varint_put(varint_put(at, number << OBJECT_FORM_BITS | form), size_of(index));
        at = number == ARRAY_CLASS ? put_elements(at, index) : at;
    }
    uint64_t free_size = PLACE_SIZE - (size_of(index) + 7) / 8 * 8;
    return free_size ? varint_put(varint_put(at, RECORD_FREE), free_size) : at;
}

/* As from threads that take turns at the regions. */
static void send_objects(struct replay *replay)
{
    static uint8_t bytes[16 * (OBJECT_COUNT + ARRAY_LENGTH)] = {RECORD_SHAPE, NODE_CLASS, NODE_SIZE,
                                                                6};
    uint8_t *at = bytes + 4;
    for (uint64_t walker = 0, end = 0; walker < WALKERS; walker++) {
        for (uint64_t index = 0; index < OBJECT_COUNT; index++) {
            if (index / REGION_OBJECTS % WALKERS != walker)
                continue;
            if (address_of(index) != end)
                at = varint_put(varint_put(at, RECORD_GAP),
                                zigzag_encode((int64_t)(address_of(index) - end) / 8));
            at = put_object(at, index);
            end = address_of(index + 1);
        }
    }
    for (const uint8_t *frame = bytes; frame < at; frame += FRAME_SIZE)
        REQUIRE(replay_frame(replay, WIRE_OBJECTS, frame,
                             at - frame < FRAME_SIZE ? (size_t)(at - frame) : FRAME_SIZE));
}

static void check_objects(struct replay *replay, struct object_reader *reader)
{
    size_t wrong_count = 0;
    for (uint32_t index = 0; index < OBJECT_COUNT; index++) {
        struct object object;
        REQUIRE(object_reader_get(reader, index + 1, &object, &replay->error));
        wrong_count += object.address != address_of(index) || object.size != size_of(index) ||
                       object.class_id != replay->intake.class_ids[class_of(index)];
    }
    CU_ASSERT(wrong_count == 0 && replay->intake.snapshot.stored_object_count == OBJECT_COUNT);
}

static void check_refs(struct replay *replay, struct object_reader *reader)
{
    struct ref_chunk chunk = {0};
    size_t next_chunk = 0, used = 0, wrong_count = 0, dangling_count = 0;
    int64_t count = 0;
    for (uint64_t index = 0; index < OBJECT_COUNT; index++) {
        for (uint64_t slot = 1; slot <= slot_count_of(index); slot++) {
            uint64_t target = target_of(index, slot);
            dangling_count += target % PLACE_SIZE != 0;
            if (!target || target % PLACE_SIZE)
                continue;
            if (used == chunk.count) {
                REQUIRE(object_reader_refs(reader, next_chunk++, &chunk, &replay->error) &&
                        chunk.count);
                used = 0;
            }
            const struct ref *ref = &chunk.refs[used++];
            wrong_count += ref->from_id != index + 1 || address_of(ref->to_id - 1) != target ||
                           ref->slot != (int64_t)slot;
            count++;
        }
    }
    char note[64];
    snprintf(note, sizeof note, "dangling references dropped: %zu", dangling_count);
    CU_ASSERT_STRING_EQUAL(replay->intake.snapshot.note, note);
    CU_ASSERT(wrong_count == 0 && replay->intake.snapshot.ref_count == count);
}

/* Gives the checksum of its chunks. */
static uint32_t convert_on(const char *threads)
{
    static const uint8_t summary[] = {0, SUMMARY_FULL, METHOD_SUSPEND, 0, 0, 0, 0, 0, 0, 0};
    static struct replay replay;
    struct object_reader *reader;
    replay = (struct replay){0};
    setenv("HEAPDB_THREADS", threads, 1);
    REQUIRE(output_open(&replay.output, scratch_path("convert.heapdb"), &replay.error) &&
            replay_begin(&replay, 1 << 20, 64 << 20));
    send_objects(&replay);
    REQUIRE(replay_frame(&replay, WIRE_SNAPSHOT, summary, sizeof summary));
    REQUIRE(
        object_reader_open(replay.output.store, &replay.intake.snapshot, &reader, &replay.error));
    check_refs(&replay, reader);
    check_objects(&replay, reader);
    uint32_t checksum = object_reader_checksum(reader);
    object_reader_close(reader);
    replay_end(&replay);
    CU_ASSERT(output_close(&replay.output, true, &replay.error));
    unsetenv("HEAPDB_THREADS");
    return checksum;
}

static void regions_in_any_order_give_the_same_chunks_on_any_threads(void)
{
    uint32_t checksum = convert_on("1");
    CU_ASSERT(convert_on("3") == checksum);
}

CU_TestInfo convert_tests[] = {
    {"regions in any order give the same chunks on any threads",
     regions_in_any_order_give_the_same_chunks_on_any_threads},
    CU_TEST_INFO_NULL,
};
