#include <stdio.h>
#include <string.h>

#include "base/array.h"
#include "replay.h"
#include "store/value_cursor.h"
#include "suite.h"
#include "wire/objects.h"
#include "wire/places.h"

enum { MAX_MODEL_OBJECTS = 3000, MAX_FIELDS = 4, ROOT_COUNT = 40, LOADER_CLASS = 2 };
enum { SHAPED_CLASS = 1, SHAPED_SIZE = 48 };

/* A heap as plain arrays in address order: the reference that the converter is held against. */
struct model_object {
    struct object object; /* with its class number for an id */
    uint64_t targets[MAX_FIELDS], dependent;
    size_t target_count;
};

struct model {
    struct model_object objects[MAX_MODEL_OBJECTS];
    size_t count;
    uint64_t roots[ROOT_COUNT], loader;
    uint64_t seed;
};

/* Sends its numbers as frames of one type, cut at random places. */
struct sender {
    struct replay *replay;
    uint32_t type;
    uint8_t bytes[4096];
    size_t size;
    bool is_terse; /* it fills its frames, and says no place or shape again */
    bool has_shape;
    const struct object *last_object;
};

static uint64_t below(struct model *model, uint64_t limit)
{
    return limit ? seeded_random(&model->seed) % limit : 0;
}

static const struct object *any_object(struct model *model)
{
    return &model->objects[below(model, model->count)].object;
}

static void make_model(struct model *model, uint64_t seed)
{
    model->seed = seed;
    model->count = 1 + below(model, seed % 8 ? 200 : MAX_MODEL_OBJECTS);
    uint64_t address = seed % 2 ? 4096 : UINT64_C(0xFFFF800000000000);
    for (size_t i = 0; i < model->count; i++) {
        address += below(model, 8) ? 0 : 8 * below(model, below(model, 4) ? 16 : 1 << 24);
        uint64_t size = 16 + below(model, below(model, 50) ? 64 : 1 << 20);
        uint32_t number = 1 + (uint32_t)below(model, REPLAY_CLASSES);
        size = number == SHAPED_CLASS ? SHAPED_SIZE : size;
        model->objects[i] = (struct model_object){
            .object = {address, size, number, (uint8_t)(i / 50 % 4), (uint8_t)(i / 70 % 5)}};
        address += (size + 7) / 8 * 8;
    }
    for (size_t i = 0; i < model->count; i++) {
        struct model_object *holder = &model->objects[i];
        holder->target_count = below(model, MAX_FIELDS + 1);
        for (size_t field = 0; field < holder->target_count; field++) {
            const struct object *target = any_object(model);
            bool dangles = target != &holder->object && !below(model, 20);
            holder->targets[field] = target->address + (dangles ? 8 : 0);
        }
        holder->dependent = below(model, 10) ? 0 : any_object(model)->address;
    }
    for (size_t i = 0; i < ROOT_COUNT; i++)
        model->roots[i] = any_object(model)->address + below(model, 3) * below(model, 100);
    model->loader = any_object(model)->address;
}

static void flush(struct sender *sender)
{
    REQUIRE(replay_frame(sender->replay, sender->type, sender->bytes, sender->size));
    sender->size = 0;
}

static void put(struct sender *sender, uint64_t number)
{
    sender->size = (size_t)(varint_put(sender->bytes + sender->size, number) - sender->bytes);
    if (sender->type == WIRE_OBJECTS &&
        ((number % 61 == 7 && !sender->is_terse) || sender->size > 4000))
        flush(sender);
}

static void put_distance(struct sender *sender, uint64_t distance)
{
    uint8_t bytes[DISTANCE_MAX_SIZE];
    for (const uint8_t *at = bytes, *end = distance_put(bytes, distance); at < end; at++) {
        sender->bytes[sender->size++] = *at;
        if (*at % 61 == 7 && !sender->is_terse)
            flush(sender);
    }
}

static void put_shaped(struct sender *sender, const struct model_object *item)
{
    const uint64_t numbers[] = {RECORD_SHAPE, SHAPED_CLASS, SHAPED_SIZE, (1 << MAX_FIELDS) * 2 - 2,
                                SHAPED_CLASS << OBJECT_FORM_BITS | OBJECT_SHAPED};
    for (size_t n = sender->has_shape ? COUNT_OF(numbers) - 1 : 0; n < COUNT_OF(numbers); n++)
        put(sender, numbers[n]);
    sender->has_shape = sender->is_terse;
    for (size_t field = 0; field < MAX_FIELDS; field++)
        put_distance(sender, field < item->target_count
                                 ? item->targets[field] - item->object.address - SHAPED_ORIGIN
                                 : 0);
}

static void put_listed(struct sender *sender, const struct model_object *item)
{
    const struct object *object = &item->object;
    bool is_plain = !item->target_count && object->size % 2;
    put(sender, object->class_id << OBJECT_FORM_BITS | (is_plain ? OBJECT_PLAIN : OBJECT_LISTED));
    put(sender, object->size);
    for (size_t field = 0; field < item->target_count; field++) {
        put(sender, zigzag_encode(1) + 1);
        put_distance(sender,
                     item->targets[field] - (field ? item->targets[field - 1] : object->address));
    }
    if (!is_plain)
        put(sender, 0);
}

static void put_object(struct sender *sender, const struct model_object *item, uint64_t *end)
{
    const struct object *object = &item->object;
    const struct object *last = sender->is_terse ? sender->last_object : NULL;
    if (!last || last->generation != object->generation || last->space != object->space) {
        put(sender, RECORD_PLACE);
        put(sender, object->generation);
        put(sender, object->space);
    }
    sender->last_object = object;
    if (object->address > *end && object->address - *end < 64) {
        put(sender, RECORD_FREE);
        put(sender, object->address - *end);
    } else if (object->address != *end) {
        put(sender, RECORD_GAP);
        put(sender, zigzag_encode((int64_t)(object->address - *end) / 8));
    }
    (object->class_id == SHAPED_CLASS ? put_shaped : put_listed)(sender, item);
    *end = object->address + (object->size + 7) / 8 * 8;
}

/* Stretches of the heap go to random turns, so that the runs of a turn enclose those of others. */
static void send_objects(struct model *model, struct replay *replay)
{
    struct sender sender = {.replay = replay, .type = WIRE_OBJECTS, .is_terse = below(model, 2)};
    uint64_t turns[MAX_MODEL_OBJECTS] = {0}, turn = 0, end = 0;
    uint64_t turn_count = 1 + below(model, 30), stretch = 1 + below(model, 40);
    for (size_t i = 0; i < model->count; i++)
        turns[i] = turn = below(model, stretch) ? turn : below(model, turn_count);
    for (turn = 0; turn < turn_count; turn++)
        for (size_t i = 0; i < model->count; i++)
            if (turns[i] == turn)
                put_object(&sender, &model->objects[i], &end);
    flush(&sender);
}

static void put_link(struct sender *sender, int64_t slot, uint64_t from, uint64_t target)
{
    put(sender, zigzag_encode(slot));
    put(sender, from);
    put(sender, target);
    flush(sender);
}

static void send_roots_and_links(const struct model *model, struct replay *replay)
{
    struct sender sender = {.replay = replay, .type = WIRE_ROOTS};
    /* Each root comes twice. Only every fourth is conservative both times. */
    for (size_t sent = 0; sent < 2 * (size_t)ROOT_COUNT; sent++) {
        size_t i = sent / 2;
        uint64_t mark = i >> sent % 2 & 1 ? WIRE_ROOT_IS_CONSERVATIVE : 0;
        const uint64_t numbers[] = {ROOT_STACK | mark, model->roots[i], 1, 'A' + i};
        for (size_t n = 0; n < COUNT_OF(numbers); n++)
            put(&sender, numbers[n]);
    }
    flush(&sender);
    sender.type = WIRE_LINKS;
    put_link(&sender, SLOT_LOADER, LOADER_CLASS, model->loader);
    for (size_t i = model->count; i-- > 0;)
        if (model->objects[i].dependent)
            put_link(&sender, SLOT_DEPENDENT, model->objects[i].object.address,
                     model->objects[i].dependent);
}

static uint32_t search(const struct model *model, uint64_t address, bool may_be_inside)
{
    for (size_t i = 0; i < model->count; i++) {
        const struct object *object = &model->objects[i].object;
        if (address - object->address < (may_be_inside ? object->size : 1))
            return (uint32_t)i + 1;
    }
    return 0;
}

struct ref_check {
    const struct model *model;
    struct ref_chunk stored;
    size_t count, dangling, wrong;
};

static void expect_ref(struct ref_check *check, size_t index, uint64_t target, int64_t slot)
{
    uint32_t to_id = search(check->model, target, false);
    check->dangling += to_id == 0;
    if (to_id == 0)
        return;
    REQUIRE(check->count < check->stored.count);
    const struct ref *ref = &check->stored.refs[check->count++];
    check->wrong += ref->from_id != index + 1 || ref->to_id != to_id || ref->slot != slot;
}

static void check_objects(const struct model *model, struct replay *replay)
{
    const struct snapshot *snapshot = &replay->intake.snapshot;
    struct object_reader *reader;
    struct object_chunk chunk;
    struct ref_check check = {.model = model};
    REQUIRE(object_reader_open(replay->output.store, snapshot, &reader, &replay->error));
    REQUIRE(object_reader_objects(reader, 0, &chunk, &replay->error));
    REQUIRE(object_reader_refs(reader, 0, &check.stored, &replay->error));
    REQUIRE(chunk.count == model->count);
    uint64_t bytes = 0;
    for (size_t i = 0; i < model->count; i++) {
        const struct model_object *item = &model->objects[i];
        const struct object *want = &item->object, *got = &chunk.objects[i];
        check.wrong += got->address != want->address || got->size != want->size ||
                       got->class_id != replay->intake.class_ids[want->class_id] ||
                       got->generation != want->generation || got->space != want->space;
        bytes += want->size;
        for (size_t field = 0; field < item->target_count; field++)
            expect_ref(&check, i, item->targets[field], (int64_t)field + 1);
        if (item->dependent)
            expect_ref(&check, i, item->dependent, SLOT_DEPENDENT);
        if (want->class_id == LOADER_CLASS)
            expect_ref(&check, i, model->loader, SLOT_LOADER);
    }
    char note[64] = "";
    if (check.dangling)
        snprintf(note, sizeof note, "dangling references dropped: %zu", check.dangling);
    CU_ASSERT(check.wrong == 0 && check.count == check.stored.count);
    CU_ASSERT_STRING_EQUAL(snapshot->note, note);
    CU_ASSERT_EQUAL(snapshot->total_bytes, (int64_t)bytes);
    object_reader_close(reader);
}

static void check_roots(const struct model *model, struct replay *replay)
{
    struct root *roots;
    size_t count, expected = 0;
    REQUIRE(snapshot_roots(replay->output.store, replay->intake.snapshot.snapshot_id, &roots,
                           &count, &replay->error));
    for (size_t i = 0; i < ROOT_COUNT; i++)
        expected += search(model, model->roots[i], true) != 0;
    CU_ASSERT_EQUAL(count, expected);
    for (size_t i = 0; i < count; i++) {
        int number = roots[i].name[0] - 'A';
        CU_ASSERT_EQUAL(roots[i].object_id, search(model, model->roots[number], true));
        CU_ASSERT(roots[i].kind == ROOT_STACK && roots[i].is_conservative == (number % 4 == 3));
    }
    free(roots);
}

#define FULL_SUMMARY 0, SUMMARY_FULL, METHOD_SUSPEND, 0, 0, 0, 0, 0, 0, 0

static struct replay *open_replay(void)
{
    static struct replay replay;
    replay = (struct replay){0};
    REQUIRE(output_open(&replay.output, scratch_path("intake.heapdb"), &replay.error));
    return &replay;
}

static void close_replay(struct replay *replay)
{
    CU_ASSERT(output_close(&replay->output, true, &replay->error));
}

static void random_heaps_convert_as_a_plain_search_would(void)
{
    static const uint8_t summary[] = {FULL_SUMMARY};
    static struct model model;
    struct replay *replay = open_replay();
    for (uint64_t seed = 1; seed <= 200; seed++) {
        bool is_on_disk = seed % 20 == 0;
        make_model(&model, seed);
        REQUIRE(replay_begin(replay, is_on_disk ? 100 : 1 << 20, is_on_disk ? 0 : 64 << 20));
        send_objects(&model, replay);
        send_roots_and_links(&model, replay);
        REQUIRE(replay_frame(replay, WIRE_SNAPSHOT, summary, sizeof summary));
        check_objects(&model, replay);
        check_roots(&model, replay);
        replay_end(replay);
    }
    close_replay(replay);
}

static void a_string_becomes_utf8_and_half_a_pair_is_replaced(void)
{
    static const uint8_t string[] = {RECORD_GAP, 2,    1 << 2 | OBJECT_TEXT,
                                     40,         9,    77,
                                     5,          'a',  0,
                                     0xE9,       0,    0x3D,
                                     0xD8,       0x00, 0xDE,
                                     0x3D,       0xD8};
    static const uint8_t summary[] = {0, SUMMARY_FULL | SUMMARY_STRINGS, 0, 0, 0, 0, 0, 0, 0, 0};
    static const char expected[] = "a\u00E9\U0001F600\uFFFD";
    struct replay *replay = open_replay();
    struct object_reader *reader;
    struct string_chunk chunk;
    REQUIRE(replay_begin(replay, 1024, 64 << 20) &&
            replay_frame(replay, WIRE_OBJECTS, string, sizeof string) &&
            replay_frame(replay, WIRE_SNAPSHOT, summary, sizeof summary));
    REQUIRE(object_reader_open(replay->output.store, &replay->intake.snapshot, &reader,
                               &replay->error));
    REQUIRE(object_reader_strings(reader, 0, &chunk, &replay->error) && chunk.count == 1);
    CU_ASSERT(chunk.strings[0].length == 9 && chunk.strings[0].text_size == strlen(expected));
    CU_ASSERT_NSTRING_EQUAL(chunk.strings[0].text, expected, strlen(expected));
    object_reader_close(reader);
    replay_end(replay);
    close_replay(replay);
}

static void a_heap_that_contradicts_itself_is_refused_and_not_stored(void)
{
    enum { PLAIN = 1 << 2 | OBJECT_PLAIN, SHAPED = 1 << 2 | OBJECT_SHAPED };
    static const struct {
        uint8_t objects[8], size, claimed_count;
        const char *complaint;
    } cases[] = {
        {{RECORD_GAP, 2, PLAIN, 24}, 4, 2, "do not add up"},
        {{RECORD_GAP, 2, PLAIN, 24, RECORD_GAP, 1, PLAIN, 24}, 8, 2, "overlap"},
        {{RECORD_GAP, 2, PLAIN, 24, RECORD_GAP, 5, PLAIN, 24}, 8, 2, "overlap"},
        {{RECORD_GAP, 2, 1 << 2 | OBJECT_LISTED, 24}, 4, 1, "malformed object"},
        {{RECORD_GAP, 2, PLAIN + (REPLAY_CLASSES << 2), 24}, 4, 1, "malformed object"},
        {{RECORD_GAP, 2, SHAPED}, 3, 1, "malformed object"},
        {{RECORD_GAP, 2, RECORD_SHAPE, 1, 24, 2, SHAPED, 7}, 8, 1, "malformed object"},
        {{RECORD_SHAPE, 1, 24, 2, RECORD_SHAPE, 1, 24, 4}, 8, 0, "malformed object"},
    };
    struct replay *replay = open_replay();
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        uint8_t count = cases[i].claimed_count;
        const uint8_t summary[] = {FULL_SUMMARY, 1, count, (uint8_t)(count * 24)};
        struct snapshot snapshot;
        REQUIRE(replay_begin(replay, 1024, 64 << 20) &&
                replay_frame(replay, WIRE_OBJECTS, cases[i].objects, cases[i].size));
        CU_ASSERT(!replay_frame(replay, WIRE_SNAPSHOT, summary, sizeof summary));
        CU_ASSERT(strstr(replay->error.message, cases[i].complaint) != NULL);
        CU_ASSERT(!snapshot_get(replay->output.store, 1, &snapshot, &replay->error));
        replay_end(replay);
    }
    close_replay(replay);
}

static void assert_damage_is_safe(const uint8_t *whole, size_t size)
{
    uint8_t damaged[256];
    struct replay *replay = open_replay();
    REQUIRE(size <= sizeof damaged);
    CU_ASSERT(replay_is_safe(replay, whole, size) && !replay->error.message[0]);
    size_t refused = 0;
    for (uint64_t round = 0, seed = 1; round < 2000; round++) {
        memcpy(damaged, whole, size);
        for (uint64_t hits = 0; hits <= round % 3; hits++)
            damaged[seeded_random(&seed) % size] ^= (uint8_t)(1 << seeded_random(&seed) % 8);
        CU_ASSERT(replay_is_safe(replay, damaged, size));
        refused += replay->error.message[0] != '\0';
    }
    CU_ASSERT(refused > 0 && refused < 2000);
    close_replay(replay);
}

/* An object with a short amid padding, an array of three elements of 3 bytes, and a string. */
/* clang-format off */
static const uint8_t frames_with_values[] = {
    WIRE_VALUE_LAYOUT, 7, 1, 0, 0, VALUE_INT16, 10, 1, 's',
    WIRE_VALUE_LAYOUT, 7, 2, 16, 3, VALUE_UINT16, 1, 1, 'e',
    WIRE_OBJECTS, 39, RECORD_GAP, 2, RECORD_SHAPE, 1, 24, 0, 2,
        1 << 2 | OBJECT_SHAPED, 0xf0, 0xaa, 0xaa, 0xfe, 0xff, 0xaa, 0xaa, 0xaa, 0xaa,
        2 << 2 | OBJECT_PLAIN, 33, 2, 2, 3, 0xe0, 0xaa, 1, 0, 0xaa, 2, 0, 0xaa, 3, 1, 0,
        3 << 2 | OBJECT_TEXT, 28, 4, 'a', 'b', 'c',
    WIRE_SNAPSHOT, 11, 0, SUMMARY_FULL | SUMMARY_STRINGS | SUMMARY_VALUES, 1, 0, 0, 0, 0, 0, 0, 0, 0,
};
/* clang-format on */

static void only_the_bytes_of_fields_are_stored(void)
{
    static const int64_t expected[] = {-2, 1, 2, 0x103};
    const uint8_t *frames = frames_with_values;
    struct replay *replay = open_replay();
    struct object_reader *reader;
    struct value_cursor cursor;
    struct field_value value;
    REQUIRE(replay_begin(replay, 1024, 64 << 20));
    for (; frames < frames_with_values + sizeof frames_with_values; frames += 2 + frames[1])
        REQUIRE(replay_frame(replay, frames[0], frames + 2, frames[1]));
    REQUIRE(object_reader_open(replay->output.store, &replay->intake.snapshot, &reader,
                               &replay->error) &&
            value_cursor_start(&cursor, reader, 1, 3, &replay->error));
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        REQUIRE(value_cursor_next(&cursor, reader, &value, &replay->error) && value.object_id);
        CU_ASSERT((int64_t)value.bits == expected[i]);
    }
    CU_ASSERT(value_cursor_next(&cursor, reader, &value, &replay->error) && !value.object_id);
    object_reader_close(reader);
    replay_end(replay);
    close_replay(replay);
}

/* One object, which a method with code from 32 to 47 made at 40. */
/* clang-format off */
static const uint8_t frames_with_samples[] = {
    WIRE_CODE_FOLLOWED, 1, 1,
    WIRE_METHOD, 9, 1, 7, 0, 0, 6, 1, 'm', 0, 0,
    WIRE_CODE, 7, 2, 1, 0, 32, 16, CODE_JIT, 0,
    WIRE_IMAGE, 25, 9, IMAGE_ID_OF_PDB, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 0,
        2, '/', 'a',
    WIRE_ALLOCATIONS, 6, 3, 1, 1, 24, 1, 40 << 1 | 1,
    WIRE_PLACE, 8, 3, 40 << 1 | 1, 9, 6, 0, 1, 0, 5,
    WIRE_OBJECTS, 4, RECORD_GAP, 2, 1 << 2 | OBJECT_PLAIN, 24,
    WIRE_LIVE_SAMPLES, 7, 16, 3, 2, 48, 1, 0xa2, 1,
    WIRE_SNAPSHOT, 11, 0, 0x80 | SUMMARY_FULL, SUMMARY_LIVE_SAMPLES >> 7, 0, 0, 0, 0, 0, 0, 0, 0,
};
/* clang-format on */

/* A task at 16 that stands at its second await, and delegates at 40 and 64. */
/* clang-format off */
static const uint8_t frames_with_calls[] = {
    WIRE_OBJECTS, 8, RECORD_GAP, 2, 1 << 2 | OBJECT_PLAIN, 24, 2 << 2 | OBJECT_PLAIN, 24,
        2 << 2 | OBJECT_PLAIN, 24,
    WIRE_CALL_NOTES, 12, 4, CALL_HAS_FLAGS | CALL_HAS_STATE, 0, 4, 0, 2, 2,
        6, CALL_IS_DELEGATE | CALL_HAS_METHOD | CALL_REPEATS, 1, 1, 3,
    WIRE_CALL_METHODS, 5, 1, 3, 'A', '.', 'm',
    WIRE_SNAPSHOT, 16, FULL_SUMMARY, 1, 1, 24, 2, 2, 48,
};
/* clang-format on */

/* The objects at 16, 40 and 64 are each another thread's, and one is cut in two. */
/* clang-format off */
static const uint8_t frames_of_helpers[] = {
    WIRE_LAST_HELPER_OBJECTS, 3, RECORD_GAP, 4, 1 << 2 | OBJECT_PLAIN,
    WIRE_HELPER_OBJECTS, 6, RECORD_GAP, 16, 2 << 2 | OBJECT_PLAIN, 24, RECORD_GAP, 21,
    WIRE_ROOTS, 4, ROOT_STATIC, 16, 1, 'r',
    WIRE_OBJECTS, 6, RECORD_GAP, 10, 2 << 2 | OBJECT_PLAIN, 24, RECORD_GAP, 15,
    WIRE_LAST_HELPER_OBJECTS, 3, 24, RECORD_GAP, 9,
    WIRE_SNAPSHOT, 16, FULL_SUMMARY, 1, 1, 24, 2, 2, 48,
};
/* clang-format on */

static void damaged_messages_are_refused_or_stored_readably(void)
{
    /* clang-format off */
    static const uint8_t whole[] = {
        WIRE_LAYOUT, 6, 1, 0, 0, 8, 1, 'f',
        WIRE_OBJECTS, 18, RECORD_PLACE, 2, 1, RECORD_GAP, 2, RECORD_SHAPE, 1, 24, 2,
            1 << 2 | OBJECT_SHAPED, 16, 2 << 2 | OBJECT_TEXT, 24, 1, 9, 1, 'x', 0,
        WIRE_ROOTS, 4, ROOT_STATIC, 9, 1, 'r',
        WIRE_ROOT_BATCHES, 8, ROOT_PINNED, 2, 8, 5, WIRE_DEPENDENT_PAIRS, 2, 2, 6,
        WIRE_LINKS, 6, 1, 8, 32, 3, 1, 32,
        WIRE_SNAPSHOT, 16, FULL_SUMMARY, 1, 1, 24, 2, 1, 24,
        WIRE_COLLECTION, 15, 0, SUMMARY_FREED_KNOWN, METHOD_OWN_GC, 1, 1, 1, 0, 0, 1, 0, 1, 1, 24, 2, 25,
        WIRE_CHECKPOINT, 3, 5, 1, 'c',
        WIRE_SNAPSHOT_WANTED, 3, 1, 1, '7',
    };
    /* clang-format on */
    assert_damage_is_safe(whole, sizeof whole);
    assert_damage_is_safe(frames_with_values, sizeof frames_with_values);
    assert_damage_is_safe(frames_with_samples, sizeof frames_with_samples);
    assert_damage_is_safe(frames_with_calls, sizeof frames_with_calls);
    assert_damage_is_safe(frames_of_helpers, sizeof frames_of_helpers);
}

static void text_is_cut_between_characters_and_a_bad_decoder_stays_bad(void)
{
    static const uint8_t payload[] = {5, 'a', 0, 0xE2, 0x82, 0xAC, 9, 'b', 1};
    struct decoder decoder = decoder_over(payload, sizeof payload);
    char text[5];
    decode_text(&decoder, text, sizeof text);
    CU_ASSERT(strcmp(text, "a?") == 0 && !decoder.is_bad);
    decode_text(&decoder, text, sizeof text);
    CU_ASSERT(text[0] == '\0' && decoder.is_bad);
    CU_ASSERT(decode_figure(&decoder) == 0 && decoder.is_bad && !decoder_has_more(&decoder));
}

CU_TestInfo intake_tests[] = {
    {"random heaps convert as a plain search would", random_heaps_convert_as_a_plain_search_would},
    {"a string becomes UTF-8, and half a pair is replaced",
     a_string_becomes_utf8_and_half_a_pair_is_replaced},
    {"a heap that contradicts itself is refused and not stored",
     a_heap_that_contradicts_itself_is_refused_and_not_stored},
    {"only the bytes of fields are stored", only_the_bytes_of_fields_are_stored},
    {"damaged messages are refused or stored readably",
     damaged_messages_are_refused_or_stored_readably},
    {"text is cut between characters, and a bad decoder stays bad",
     text_is_cut_between_characters_and_a_bad_decoder_stays_bad},
    CU_TEST_INFO_NULL,
};
