#include "agent/walk.h"

#include <sched.h>
#include <string.h>

#include "agent/channel.h"
#include "agent/message.h"
#include "agent/word_packer.h"
#include "base/bounded_text.h"
#include "wire/string_hash.h"

enum { OBJECTS_BETWEEN_CLOCK_READS = 16384, MAX_ROOT_NAME_SIZE = 4096 };

/* Values make several times the bytes, which would all be sent in the pause. */
static bool sends_much_in_pause(const struct take_request *request)
{
    return (request->flags & (TAKE_VALUES | TAKE_FORK)) == TAKE_VALUES;
}

/* On one core, a sender would only bring into the pause what the ring can hold until after it. */
static bool has_one_core(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 && CPU_COUNT(&cores) == 1;
}

/* Where there is no room to fork, memory is too short for a large ring. */
uint32_t walk_block_count(const struct take_request *request)
{
    return sends_much_in_pause(request) && request->most_memory_to_fork ? STREAM_LARGE_BLOCK_COUNT
                                                                        : STREAM_BLOCK_COUNT;
}

static struct walk begin_walk(struct class_table *classes, int socket,
                              const struct take_request *request, uint32_t objects_type)
{
    return (struct walk){.classes = classes,
                         .tallies = tallies_create(),
                         .countdown = OBJECTS_BETWEEN_CLOCK_READS,
                         .stream = {.socket = socket, .deadline_ns = UINT64_MAX},
                         .objects_type = objects_type,
                         .request = *request,
                         .summary = summary_blank(METHOD_SUSPEND),
                         .generation = -1,
                         .space = -1};
}

bool walk_open(struct walk *walk, struct class_table *classes, int socket,
               const struct take_request *request)
{
    *walk = begin_walk(classes, socket, request, WIRE_OBJECTS);
    if (!(request->flags & TAKE_FULL))
        return walk->tallies != NULL;
    if (!walk->tallies || !stream_open(&walk->stream, socket, walk_block_count(request)))
        return false;
    if (request->flags & TAKE_VALUES)
        word_packer_prepare();
    if (sends_much_in_pause(request) && !has_one_core())
        stream_start_sender(&walk->stream);
    walk_put_place(walk, GENERATION_UNKNOWN, SPACE_UNKNOWN);
    return true;
}

bool walk_open_helper(struct walk *walk, const struct walk *lead, uint32_t helper)
{
    *walk = begin_walk(lead->classes, lead->stream.socket, &lead->request,
                       WIRE_HELPER_OBJECTS + helper);
    return walk->tallies != NULL;
}

void walk_close(struct walk *walk)
{
    tallies_destroy(walk->tallies);
    agent_unmap(walk->regions, sizeof *walk->regions);
    stream_close(&walk->stream);
}

void walk_restart_on(struct walk *walk, int socket)
{
    stream_restart(&walk->stream, socket);
    if (walk->stream.blocks)
        walk_put_place(walk, GENERATION_UNKNOWN, SPACE_UNKNOWN);
}

void walk_add_note(struct walk *walk, const char *note)
{
    if (!note)
        return;
    struct text text = {walk->notes, strlen(walk->notes), sizeof walk->notes};
    text_add(&text, text.size ? "; also, " : "");
    text_add(&text, note);
    walk->summary.note = walk->notes;
}

void walk_describe(struct walk *walk, struct message *message)
{
    struct wire_summary *summary = &walk->summary;
    summary->flags |= walk->request.flags & TAKE_FULL ? SUMMARY_FULL : 0;
    summary->flags |= walk->request.flags & TAKE_STRINGS ? SUMMARY_STRINGS : 0;
    summary->flags |= walk->request.flags & TAKE_VALUES ? SUMMARY_VALUES : 0;
    message_summary(message, summary);
    uint32_t limit = class_table_limit(walk->classes);
    for (uint32_t number = 1; number < limit; number++) {
        if (!walk->tallies[number].count)
            continue;
        message_u(message, number);
        message_u(message, walk->tallies[number].count);
        message_u(message, walk->tallies[number].bytes);
    }
}

void walk_start_clock(struct walk *walk, uint64_t pause_start_ns)
{
    walk->summary.time_ns = pause_start_ns;
    if (walk->request.max_pause_ns)
        walk->stream.deadline_ns = pause_start_ns + walk->request.max_pause_ns;
}

static void note_failure(struct walk *walk)
{
    if (walk->stream.state == STREAM_STALLED)
        walk->state = WALK_STALLED;
    else if (walk->stream.state == STREAM_PAST_DEADLINE)
        walk->state = WALK_TOO_LONG;
    else if (walk->tallies[0].count)
        walk->state = WALK_TOO_MANY_CLASSES;
    walk->countdown = walk->state == WALK_OK ? OBJECTS_BETWEEN_CLOCK_READS : 1;
}

void walk_end_stream(struct walk *walk)
{
    if (walk->next_address)
        walk_end_usual(walk, walk_go_to(walk, 0, WALK_ITEM_SIZE), 0);
}

void walk_add_helper(struct walk *walk, const struct walk *helper)
{
    uint32_t limit = class_table_limit(walk->classes);
    for (uint32_t number = 0; number < limit; number++) {
        walk->tallies[number].count += helper->tallies[number].count;
        walk->tallies[number].bytes += helper->tallies[number].bytes;
    }
    if (walk->stream.state == STREAM_OK)
        walk->stream.state = helper->stream.state;
    note_failure(walk);
}

bool walk_may_go_on(struct walk *walk)
{
    if (walk->chore.run)
        walk->chore.run(walk->chore.context);
    if (walk->stream.state == STREAM_OK && agent_now() > walk->stream.deadline_ns)
        walk->stream.state = STREAM_PAST_DEADLINE;
    if (channel_is_closed(walk->stream.socket))
        walk->stream.state = STREAM_STALLED;
    note_failure(walk);
    return walk->state == WALK_OK;
}

uint8_t *walk_make_room(struct walk *walk, uint8_t *at, size_t size)
{
    walk->stream.at = at;
    stream_reserve(&walk->stream, walk->objects_type, size);
    walk->object_limit = walk->stream.limit;
    if (walk->stream.state != STREAM_OK)
        note_failure(walk);
    return walk->stream.at;
}

void walk_put_place(struct walk *walk, int generation, enum heap_space space)
{
    uint8_t *at = walk_make_room(walk, walk->stream.at, 3);
    at[0] = RECORD_PLACE;
    at[1] = (uint8_t)generation;
    at[2] = (uint8_t)space;
    walk->stream.at = at + 3;
    walk->generation = generation;
    walk->space = (int)space;
}

/* There is room for them all. */
static void put_runs(struct object_cursor *cursor, const uint64_t *array,
                     struct reference_runs runs)
{
    enum { PREFETCHED_SLOTS = 256 };
    uint8_t *at = cursor->at;
    uint64_t last = cursor->target, gap = runs.stride - runs.length;
    /* What `walk_add_ref` would write for a slot, which grows by 2 with each. */
    uint64_t step = zigzag_encode((int64_t)runs.first - cursor->slot) + 1;
    const uint64_t *slot = array + runs.first, *end = slot + runs.count * runs.stride;
    for (; slot < end; slot += gap, step += 2 * gap) {
        const uint64_t *run_end = slot + runs.length;
        __builtin_prefetch(slot + PREFETCHED_SLOTS);
        do {
            uint64_t target = *slot & ~UINT64_C(7);
            if (target) {
                at = distance_put(varint_put(at, step), target - last);
                last = target;
                step = 1;
            }
            step += 2;
        } while (++slot < run_end);
    }
    *cursor = (struct object_cursor){at, last, end - array - (int64_t)(step / 2)};
}

void walk_add_runs(struct walk *walk, struct object_cursor *cursor, const uint64_t *array,
                   struct reference_runs runs)
{
    enum { BATCH = 2 * WALK_LONGEST_RUN, ROOM = BATCH * WALK_ITEM_SIZE };
    uint64_t most = BATCH / runs.length;
    for (uint64_t left = runs.count; left; left -= runs.count) {
        if (walk->object_limit - cursor->at < ROOM)
            cursor->at = walk_make_room(walk, cursor->at, ROOM);
        runs.count = left < most ? left : most;
        walk_skip_ahead(walk, (uint32_t)runs.count);
        if (!walk_tick(walk) || walk->state != WALK_OK)
            return;
        uint32_t span = (uint32_t)runs.count * runs.stride;
        struct reference_runs joined = {runs.first, 1, span, span};
        put_runs(cursor, array, runs.length == runs.stride ? joined : runs);
        runs.first += span;
    }
}

static struct usual_form make_form(uint32_t number, enum object_form form, uint32_t slots)
{
    _Static_assert(WIRE_MAX_CLASSES << OBJECT_FORM_BITS <= 1 << 21, "a head fits in three bytes");
    uint8_t head[VARINT_MAX_SIZE] = {0};
    head[3] = (uint8_t)(varint_put(head, number << OBJECT_FORM_BITS | form) - head);
    struct usual_form usual = {.slots = slots};
    memcpy(&usual.head, head, sizeof usual.head);
    return usual;
}

struct usual_form walk_declare_shape(struct walk *walk, uint32_t number, uint64_t size,
                                     uint32_t slots)
{
    uint8_t *at = walk_make_room(walk, walk->stream.at, WALK_ITEM_SIZE);
    *at = RECORD_SHAPE;
    walk->stream.at = varint_put(varint_put(varint_put(at + 1, number), size), slots);
    return make_form(number, OBJECT_SHAPED, slots);
}

struct usual_form walk_plain_form(uint32_t number)
{
    _Static_assert((int)RECORD_FREE == (int)OBJECT_PLAIN, "free space is plain");
    return make_form(number, OBJECT_PLAIN, 0);
}

struct usual_form walk_text_form(uint32_t number)
{
    return make_form(number, OBJECT_TEXT, 0);
}

void walk_add_string(struct walk *walk, uint32_t number, uint64_t address, uint64_t size,
                     const uint16_t *units, uint32_t length)
{
    size_t kept = length < WIRE_MAX_STRING_CHARS ? length : WIRE_MAX_STRING_CHARS;
    walk_make_room(walk, walk->stream.at, (size_t)3 * WALK_ITEM_SIZE + kept * sizeof *units);
    uint8_t *at = walk_put_head(walk, number, OBJECT_TEXT, address, size);
    if (walk->request.flags & TAKE_VALUES) {
        uint8_t *end = kept == length ? walk_put_ascii(at, units, length) : NULL;
        if (end) {
            walk->stream.at = end;
            return;
        }
        *at++ = 0;
    }
    at = varint_put(at, length);
    at = varint_put(at, string_hash(units, length * sizeof *units));
    at = varint_put(at, kept);
    memcpy(at, units, kept * sizeof *units);
    walk->stream.at = at + kept * sizeof *units;
}

/* Starts an item of a list other than the objects. */
static uint8_t *begin_item(struct walk *walk, uint32_t type, size_t size)
{
    stream_reserve(&walk->stream, type, size);
    if (walk->stream.state != STREAM_OK)
        note_failure(walk);
    /* The object functions do not ask which frame is open; this sends them to their slow path. */
    walk->object_limit = walk->stream.blocks;
    return walk->stream.at;
}

void walk_add_root(struct walk *walk, enum root_kind kind, uint64_t address, const char *name)
{
    size_t name_size = name ? strnlen(name, MAX_ROOT_NAME_SIZE) : 0;
    uint8_t *at = begin_item(walk, WIRE_ROOTS, WALK_ITEM_SIZE + name_size);
    at = varint_put(varint_put(varint_put(at, kind), address), name_size);
    if (name_size)
        memcpy(at, name, name_size);
    walk->stream.at = at + name_size;
}

void walk_add_root_batch(struct walk *walk, uint8_t kind, const uint64_t *addresses, size_t count)
{
    uint8_t *at = begin_item(walk, WIRE_ROOT_BATCHES, (count + 2) * VARINT_MAX_SIZE);
    at = varint_put(varint_put(at, kind), count);
    for (uint64_t i = 0, before = 0; i < count; before = addresses[i++])
        at = varint_put(at, zigzag_encode((int64_t)(addresses[i] - before) >> 3));
    walk->stream.at = at;
}

void walk_add_link(struct walk *walk, int64_t slot, uint64_t from, uint64_t target)
{
    uint8_t *at = begin_item(walk, WIRE_LINKS, WALK_ITEM_SIZE);
    walk->stream.at = varint_put(varint_put(varint_put(at, zigzag_encode(slot)), from), target);
}

void walk_add_live_sample(struct walk *walk, const uint64_t *numbers, size_t count,
                          const uint8_t *stack, size_t stack_size)
{
    uint8_t *at = begin_item(walk, WIRE_LIVE_SAMPLES, count * VARINT_MAX_SIZE + stack_size);
    for (size_t i = 0; i < count; i++)
        at = varint_put(at, numbers[i]);
    memcpy(at, stack, stack_size);
    walk->stream.at = at + stack_size;
}

void walk_add_part(struct walk *walk, enum wire_message type, const void *items, size_t size)
{
    uint8_t *at = begin_item(walk, type, size);
    memcpy(at, items, size);
    walk->stream.at = at + size;
    stream_end_frame(&walk->stream);
}
