/* One snapshot in the making. A runtime's agent stops the world and reports each object here.
 * Everything but opening and closing may run while the world is stopped, on one thread at a time.
 *
 *     walk_start_clock(walk, pause_start);
 *     for each object:
 *         number = walk_count(walk, class, size);      // 0: abandon the walk
 *         if full:
 *             cursor = walk_begin_object(walk, number, address, size);
 *             for each reference: walk_add_ref(walk, &cursor, slot, target);
 *             walk_end_object(walk, &cursor);
 *
 * Most objects can take a shorter way; see `struct usual_form`. */
#ifndef HEAPDB_AGENT_WALK_H
#define HEAPDB_AGENT_WALK_H

#include "agent/class_table.h"
#include "agent/memory/heap_regions.h"
#include "agent/message.h"
#include "agent/stream.h"
#include "wire/values.h"
#include "wire/varint.h"

struct take_request {
    uint32_t flags;        /* `enum wire_take_flag`; TAKE_FULL is set when another implies it */
    uint64_t max_pause_ns; /* 0: no limit */
    uint64_t gc_timeout_ns;
    uint64_t most_memory_to_fork; /* anonymous bytes; with more, there is no room for a copy */
    uint64_t sample_key;          /* see agent/followed.h; or 0 */
    uint64_t walker_count;        /* the most threads that may walk; 0 means 1 */
    uint32_t miss_count;          /* attempts so far that ended in `walk.has_missed` */
    uint32_t torn_count;          /* and in `walk.is_torn` */
};

enum walk_state { WALK_OK, WALK_TOO_LONG, WALK_STALLED, WALK_TOO_MANY_CLASSES };

/* Done at each look at the clock, which may be in the middle of an object. */
struct walk_chore {
    void (*run)(void *context); /* or NULL */
    void *context;
};

struct walk {
    struct class_table *classes;
    struct tally *tallies;
    uint64_t next_address; /* where an object with no gap before it would start */
    uint8_t *object_limit; /* how far objects may be written without asking the stream */
    uint32_t countdown;    /* objects until the next look at the clock */
    enum walk_state state;
    struct stream stream;  /* open for a full snapshot only */
    uint32_t objects_type; /* of its frames of objects */
    struct walk_chore chore;
    struct take_request request;
    /* The runtime's agent fills it in; the flags for what it contains follow the request. */
    struct wire_summary summary;
    struct followed *followed;           /* while it holds them; or NULL */
    struct malloc_survey *malloc_survey; /* under TAKE_NATIVE */
    int generation, space;               /* of the last place record; -1 before the first */
    struct heap_regions *regions;        /* where the runtime tells, or NULL; shared with a child */
    bool lacked_room_to_fork;
    bool has_missed;  /* it lost its way, and another moment may do better */
    bool is_torn;     /* it was dropped to get a better view of malloc's heap */
    char notes[1024]; /* for `walk_add_note` */
};

/* Of the stream of a full snapshot. */
uint32_t walk_block_count(const struct take_request *request);

bool walk_open(struct walk *walk, struct class_table *classes, int socket,
               const struct take_request *request);
void walk_close(struct walk *walk);

/* For a thread that helps with `lead`, numbered from 0. Its stream is for the caller to open, with
 * `stream_lend`. */
bool walk_open_helper(struct walk *walk, const struct walk *lead, uint32_t helper);
/* Where there are helpers: after each walk's last object. */
void walk_end_stream(struct walk *walk);
/* Adds a helper's tallies, and its failure. */
void walk_add_helper(struct walk *walk, const struct walk *helper);

/* In a forked child: forgets what the parent has yet to send, and the pause limit, and goes on
 * on another socket. */
void walk_restart_on(struct walk *walk, int socket);

/* Adds to the summary's note what makes the snapshot slower or poorer than usual; NULL adds
 * nothing. */
void walk_add_note(struct walk *walk, const char *note);

/* Adds all of WIRE_SNAPSHOT, after the pause. */
void walk_describe(struct walk *walk, struct message *message);

/* Sets the snapshot's time, and starts the pause limit from then. */
void walk_start_clock(struct walk *walk, uint64_t pause_start_ns);
/* False once the walk must be abandoned; `walk->state` says why. Looks at the clock and the socket.
 */
bool walk_may_go_on(struct walk *walk);

/* For each small step. Returns false when the walk must be abandoned. */
static inline bool walk_tick(struct walk *walk)
{
    return likely(--walk->countdown != 0) || walk_may_go_on(walk);
}

/* Counts an object, and ticks. */
static inline bool walk_count_numbered(struct walk *walk, uint32_t number, uint64_t size)
{
    walk->tallies[number].count++;
    walk->tallies[number].bytes += size;
    return walk_tick(walk);
}

/* For objects that the caller has added to the tallies itself: brings the clock's turn nearer. */
static inline void walk_skip_ahead(struct walk *walk, uint32_t objects)
{
    walk->countdown = walk->countdown > objects ? walk->countdown - objects : 1;
}

/* The same as `walk_count_numbered`, finding the class first. Returns its number, or 0. */
static inline uint32_t walk_count(struct walk *walk, uintptr_t class_key, uint64_t size)
{
    uint32_t number = class_table_number(walk->classes, class_key);
    return walk_count_numbered(walk, number, size) ? number : 0;
}

/* Says where the objects that follow lie; cheap when that has not changed. */
void walk_put_place(struct walk *walk, int generation, enum heap_space space);
static inline void walk_set_place(struct walk *walk, int generation, enum heap_space space)
{
    if (unlikely(generation != walk->generation || (int)space != walk->space))
        walk_put_place(walk, generation, space);
}

/* --- Any object --- */

/* Kept by the caller, so that it can live in registers. */
struct object_cursor {
    uint8_t *at;
    uint64_t target; /* of the last reference, like `slot` */
    int64_t slot;
};

/* The most that a gap and an object's head, or a reference, take together with the closing 0. */
enum { WALK_ITEM_SIZE = 3 * VARINT_MAX_SIZE + 2 };

/* The slow path of the functions below: returns where there is room for `size` bytes. */
uint8_t *walk_make_room(struct walk *walk, uint8_t *at, size_t size);

/* Returns where an object that lies at `address` is written, with room for `size` bytes. */
static inline uint8_t *walk_go_to(struct walk *walk, uint64_t address, size_t size)
{
    uint8_t *at = walk->stream.at;
    if (unlikely(walk->object_limit - at < (ptrdiff_t)size))
        at = walk_make_room(walk, at, size);
    if (address == walk->next_address)
        return at;
    *at = RECORD_GAP;
    return varint_put(at + 1, zigzag_encode((int64_t)(address - walk->next_address) >> 3));
}

static inline uint8_t *walk_put_head(struct walk *walk, uint32_t number, enum object_form form,
                                     uint64_t address, uint64_t size)
{
    uint8_t *at = walk_go_to(walk, address, WALK_ITEM_SIZE);
    walk->next_address = address + ((size + 7) & ~UINT64_C(7));
    return varint_put(varint_put(at, number << OBJECT_FORM_BITS | form), size);
}

static inline struct object_cursor walk_begin_object(struct walk *walk, uint32_t number,
                                                     uint64_t address, uint64_t size)
{
    return (struct object_cursor){.at = walk_put_head(walk, number, OBJECT_LISTED, address, size),
                                  .target = address};
}

/* `slot` is the field's byte offset / 8. Skips a null. On false, the rest of a large array need
 * not be read, as the walk is being abandoned. */
static inline bool walk_add_ref(struct walk *walk, struct object_cursor *cursor, int64_t slot,
                                uint64_t target)
{
    /* Nulls fill no block of the stream, so nothing else would look at the clock. */
    if (!target)
        return walk_tick(walk);
    if (unlikely(walk->object_limit - cursor->at < WALK_ITEM_SIZE)) {
        cursor->at = walk_make_room(walk, cursor->at, WALK_ITEM_SIZE);
        if (walk->state != WALK_OK)
            return false;
    }
    target &= ~UINT64_C(7);
    uint8_t *at = varint_put(cursor->at, zigzag_encode(slot - cursor->slot) + 1);
    *cursor = (struct object_cursor){distance_put(at, target - cursor->target), target, slot};
    return true;
}

enum { WALK_LONGEST_RUN = 128 };

/* As `walk_add_ref` for each of them, but asks for room and ticks once a batch. */
void walk_add_runs(struct walk *walk, struct object_cursor *cursor, const uint64_t *array,
                   struct reference_runs runs);

static inline void walk_end_object(struct walk *walk, struct object_cursor *cursor)
{
    *cursor->at = 0;
    walk->stream.at = cursor->at + 1;
}

/* --- Usual objects: those of one size with references in their first slots alone, and short ones
 * with no references. A run of them with no gap is written so:
 *
 *     at = walk_room_for_usual(walk, address);
 *     while at <= walk_usual_limit(walk): at = walk_put_shaped(at, ...) or walk_put_plain(at, ...);
 *     walk_end_usual(walk, at, where the last one ends);
 */

/* What all objects of a class have in common, ready to be copied. */
struct usual_form {
    uint32_t head; /* its bytes, and in the top one how many; 0 for a class that has no such form */
    uint32_t slots;
};

enum {
    WALK_USUAL_SIZE_LIMIT = VARINT_SHORT_LIMIT,
    WALK_USUAL_ROOM = WALK_ITEM_SIZE + (size_t)(SHAPE_SLOTS / 2 + 1) * PAIR_MAX_SIZE,
};

/* Before a class's first `walk_put_shaped`. `slots` has a bit for each that holds a reference. */
struct usual_form walk_declare_shape(struct walk *walk, uint32_t number, uint64_t size,
                                     uint32_t slots);
/* Number 0 gives the form of free space. */
struct usual_form walk_plain_form(uint32_t number);
struct usual_form walk_text_form(uint32_t number);

static inline uint8_t *walk_room_for_usual(struct walk *walk, uint64_t address)
{
    return walk_go_to(walk, address, WALK_ITEM_SIZE + WALK_USUAL_ROOM);
}

static inline const uint8_t *walk_usual_limit(const struct walk *walk)
{
    return walk->object_limit - WALK_USUAL_ROOM;
}

static inline uint8_t *walk_put_usual_head(uint8_t *at, struct usual_form form)
{
    __builtin_memcpy(at, &form.head, sizeof form.head);
    return at + (form.head >> 24);
}

/* For an object that lies at `address` in another process. */
static inline uint8_t *walk_put_references_from(uint8_t *at, struct usual_form form,
                                                const uint64_t *object, uint64_t address)
{
    uint64_t origin = address + SHAPED_ORIGIN;
    for (uint32_t slots = form.slots; slots; slots &= slots - 1) {
        uint64_t target = object[(unsigned)__builtin_ctz(slots)];
        at = distance_put(at, target ? target - origin : 0);
    }
    return at;
}

static inline uint8_t *walk_put_shaped_references(uint8_t *at, struct usual_form form,
                                                  const uint64_t *object)
{
    return walk_put_references_from(at, form, object, (uintptr_t)object);
}

static inline uint8_t *walk_put_shaped(uint8_t *at, struct usual_form form, const uint64_t *object)
{
    return walk_put_shaped_references(walk_put_usual_head(at, form), form, object);
}

/* `size` is below WALK_USUAL_SIZE_LIMIT. */
static inline uint8_t *walk_put_plain(uint8_t *at, struct usual_form form, uint64_t size)
{
    return varint_put_short(walk_put_usual_head(at, form), (uint32_t)size);
}

static inline void walk_end_usual(struct walk *walk, uint8_t *at, uint64_t next_address)
{
    walk->stream.at = at;
    walk->next_address = next_address;
}

/* --- The rest --- */

/* Writes the low byte of each of four code units, and returns them as they were. */
static inline uint64_t walk_narrow_four(uint8_t *at, const uint16_t *units)
{
    uint64_t four;
    __builtin_memcpy(&four, units, sizeof four);
    uint64_t pairs = (four | four >> 8) & UINT64_C(0x0000ffff0000ffff);
    uint32_t bytes = (uint32_t)(pairs | pairs >> 16);
    __builtin_memcpy(at, &bytes, sizeof bytes);
    return four;
}

/* The same for eight, in one vector. Returns its two halves, joined by OR. */
static inline uint64_t walk_narrow_eight(uint8_t *at, const uint16_t *units)
{
    typedef uint8_t narrow __attribute__((vector_size(8)));
    uint16_t eight __attribute__((vector_size(16)));
    uint64_t halves[2];
    __builtin_memcpy(&eight, units, sizeof eight);
    __builtin_memcpy(halves, units, sizeof halves);
    narrow bytes = __builtin_convertvector(eight, narrow);
    __builtin_memcpy(at, &bytes, sizeof bytes);
    return halves[0] | halves[1];
}

/* The short form of a whole string under TAKE_VALUES. NULL unless it is all ASCII. */
static inline uint8_t *walk_put_ascii(uint8_t *at, const uint16_t *units, uint32_t length)
{
    uint64_t seen = 0;
    at = varint_put_short(at, length + 1);
    if (length < 4) {
        for (uint32_t i = 0; i < length; i++) {
            seen |= units[i];
            at[i] = (uint8_t)units[i];
        }
    } else if (length < 8) {
        seen = walk_narrow_four(at, units) | walk_narrow_four(at + length - 4, units + length - 4);
    } else {
        for (uint32_t i = 0; i + 8 < length; i += 8)
            seen |= walk_narrow_eight(at + i, units + i);
        seen |= walk_narrow_eight(at + length - 8, units + length - 8);
    }
    return seen & UINT64_C(0xff80ff80ff80ff80) ? NULL : at + length;
}

/* A whole string object with its value, under TAKE_STRINGS. */
void walk_add_string(struct walk *walk, uint32_t number, uint64_t address, uint64_t size,
                     const uint16_t *units, uint32_t length);

/* Before, after or between objects; see WIRE_ROOTS and WIRE_LINKS. `name` may be NULL. */
void walk_add_root(struct walk *walk, enum root_kind kind, uint64_t address, const char *name);
/* See WIRE_ROOT_BATCHES. The addresses are multiples of 8. */
enum { WALK_LONGEST_BATCH = 256 };
void walk_add_root_batch(struct walk *walk, uint8_t kind, const uint64_t *addresses, size_t count);
void walk_add_link(struct walk *walk, int64_t slot, uint64_t from, uint64_t target);
/* An item of WIRE_LIVE_SAMPLES: its numbers up to the frames, and those as they go on the wire. */
void walk_add_live_sample(struct walk *walk, const uint64_t *numbers, size_t count,
                          const uint8_t *stack, size_t stack_size);
/* A whole frame of any other list, in far less than a block of the stream. */
void walk_add_part(struct walk *walk, enum wire_message type, const void *items, size_t size);

#endif
