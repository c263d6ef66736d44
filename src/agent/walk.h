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
 */
#ifndef HEAPDB_AGENT_WALK_H
#define HEAPDB_AGENT_WALK_H

#include "agent/class_table.h"
#include "agent/stream.h"
#include "wire/objects.h"
#include "wire/varint.h"

struct take_request {
    uint32_t flags;        /* `enum wire_take_flag`; TAKE_FULL is set when another implies it */
    uint64_t max_pause_ns; /* 0: no limit */
    uint64_t gc_timeout_ns;
};

enum walk_state { WALK_OK, WALK_TOO_LONG, WALK_STALLED, WALK_TOO_MANY_CLASSES };

struct walk {
    struct class_table *classes;
    struct tally *tallies;
    uint64_t next_address; /* where an object with no gap before it would start */
    uint8_t *object_limit; /* how far objects may be written without asking the stream */
    uint32_t countdown;    /* objects until the next look at the clock */
    enum walk_state state;
    struct stream stream; /* open for a full snapshot only */
    struct take_request request;
    /* The runtime's agent fills it in; SUMMARY_FULL and SUMMARY_STRINGS follow the request. */
    struct wire_summary summary;
    int generation, space; /* of the last place record; -1 before the first */
};

bool walk_open(struct walk *walk, struct class_table *classes, int socket,
               const struct take_request *request);
void walk_close(struct walk *walk);

/* In a forked child: forgets what the parent has yet to send, and the pause limit, and goes on
 * on another socket. */
void walk_restart_on(struct walk *walk, int socket);

/* Sets the snapshot's time, and starts the pause limit from then. */
void walk_start_clock(struct walk *walk, uint64_t pause_start_ns);
/* False once the walk must be abandoned; `walk->state` says why. Looks at the clock and the socket.
 */
bool walk_may_go_on(struct walk *walk);

/* Counts an object. Returns false when the walk must be abandoned. */
static inline bool walk_count_numbered(struct walk *walk, uint32_t number, uint64_t size)
{
    walk->tallies[number].count++;
    walk->tallies[number].bytes += size;
    return likely(--walk->countdown != 0) || walk_may_go_on(walk);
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

/* Kept by the caller, so that it can live in registers. */
struct object_cursor {
    uint8_t *at;
    uint64_t address;
    int64_t slot;
};

/* The most that an object's head, or a reference, takes together with the closing 0. */
enum { WALK_ITEM_SIZE = 3 * VARINT_MAX_SIZE + 1 };

/* The slow path of the functions below: returns where there is room for `size` bytes. */
uint8_t *walk_make_room(struct walk *walk, uint8_t *at, size_t size);

static inline struct object_cursor walk_begin_flagged_object(struct walk *walk, uint32_t number,
                                                             uint64_t address, uint64_t size,
                                                             uint64_t flags)
{
    uint8_t *at = walk->stream.at;
    if (unlikely(walk->object_limit - at < WALK_ITEM_SIZE))
        at = walk_make_room(walk, at, WALK_ITEM_SIZE);
    int64_t gap = (int64_t)(address - walk->next_address);
    walk->next_address = address + ((size + 7) & ~UINT64_C(7));
    at = varint_put(at, (uint64_t)number << OBJECT_FLAG_BITS | flags | (gap ? OBJECT_HAS_GAP : 0));
    if (gap)
        at = varint_put(at, zigzag_encode(gap >> 3));
    return (struct object_cursor){.at = varint_put(at, size), .address = address};
}

static inline struct object_cursor walk_begin_object(struct walk *walk, uint32_t number,
                                                     uint64_t address, uint64_t size)
{
    return walk_begin_flagged_object(walk, number, address, size, 0);
}

/* `slot` is the field's byte offset / 8. Skips a null. On false, the rest of a large array need
 * not be read, as the walk is being abandoned. */
static inline bool walk_add_ref(struct walk *walk, struct object_cursor *cursor, int64_t slot,
                                uint64_t target)
{
    if (!target)
        return true;
    if (unlikely(walk->object_limit - cursor->at < WALK_ITEM_SIZE)) {
        cursor->at = walk_make_room(walk, cursor->at, WALK_ITEM_SIZE);
        if (walk->state != WALK_OK)
            return false;
    }
    uint8_t *at = varint_put(cursor->at, zigzag_encode(slot - cursor->slot) + 1);
    cursor->at = varint_put_unforeseen(at, zigzag_encode((int64_t)(target - cursor->address) >> 3));
    cursor->slot = slot;
    return true;
}

static inline void walk_end_object(struct walk *walk, struct object_cursor *cursor)
{
    *cursor->at = 0;
    walk->stream.at = cursor->at + 1;
}

/* The short way for most objects: no gap before it, a low class number, and references only in the
 * first slots. The caller moves `walk->next_address` on. */
enum { WALK_SMALL_NUMBERS = VARINT_SHORT_LIMIT >> OBJECT_FLAG_BITS, WALK_SMALL_SLOTS = 32 };

static inline bool walk_takes_small_object(const struct walk *walk, uint64_t size)
{
    return size < VARINT_SHORT_LIMIT &&
           walk->object_limit - walk->stream.at >=
               WALK_ITEM_SIZE + WALK_SMALL_SLOTS * (1 + VARINT_MAX_SIZE);
}

/* `slots` has a bit for each slot that holds a reference. */
static inline void walk_put_small_object(struct walk *walk, uint32_t number, const uint64_t *object,
                                         uint64_t size, uint32_t slots)
{
    uint8_t *at = varint_put_short(walk->stream.at, number << OBJECT_FLAG_BITS);
    at = varint_put_short(at, (uint32_t)size);
    for (int previous = 0; slots; slots &= slots - 1) {
        int slot = __builtin_ctz(slots);
        uint64_t target = object[slot];
        if (!target)
            continue;
        *at = (uint8_t)(2 * (slot - previous) + 1);
        at = varint_put_unforeseen(at + 1,
                                   zigzag_encode((int64_t)(target - (uintptr_t)object) >> 3));
        previous = slot;
    }
    *at = 0;
    walk->stream.at = at + 1;
}

/* A whole string object with its value, under TAKE_STRINGS. */
void walk_add_string(struct walk *walk, uint32_t number, uint64_t address, uint64_t size,
                     const uint16_t *units, uint32_t length);

/* Before, after or between objects; see WIRE_ROOTS and WIRE_LINKS. `name` may be NULL. */
void walk_add_root(struct walk *walk, enum root_kind kind, uint64_t address, const char *name);
void walk_add_link(struct walk *walk, int64_t slot, uint64_t from, uint64_t target);

#endif
