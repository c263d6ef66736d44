/* A full snapshot's notes on tasks, async methods and delegates; see wire/calls.h. They gather
 * beside the object stream, and join it a batch at a time. A method is only numbered in the pause,
 * and named after it. All but opening, closing and naming may run while the world is stopped. */
#ifndef HEAPDB_AGENT_CALL_NOTES_H
#define HEAPDB_AGENT_CALL_NOTES_H

#include "agent/walk.h"
#include "base/bounded_text.h"
#include "wire/calls.h"

enum { CALL_BATCH_SIZE = 8 << 10, CALL_NOTE_SIZE = 4 * VARINT_MAX_SIZE, CALL_SLOT_BITS = 17 };

/* Shared with a forked child. */
struct call_methods {
    uint32_t count;
    uintptr_t keys[UINT16_MAX + 1]; /* by number */
};

struct call_notes {
    struct walk *walk;
    struct call_methods *methods;
    uint16_t *slots; /* method numbers, by the hash of their keys */
    uint64_t last_address;
    size_t size;
    uint8_t batch[CALL_BATCH_SIZE];
};

/* Close it also after a failure. */
bool call_notes_open(struct call_notes *notes, struct walk *walk);
void call_notes_close(struct call_notes *notes);

/* Between two objects, and once after the last. Two batches need an object between them, or they
 * would share a frame, and the second one's addresses would count from the first's. */
void call_notes_flush(struct call_notes *notes);

/* `distance` is from the object of the note before. Returns the end. */
static inline uint8_t *call_note_put(uint8_t *at, uint64_t distance, struct call_note note)
{
    at = varint_put(at, zigzag_encode((int64_t)distance >> 3));
    *at++ = note.parts;
    if (note.parts & CALL_HAS_FLAGS) {
        __builtin_memcpy(at, &note.flags, sizeof note.flags);
        at += sizeof note.flags;
    }
    if (note.parts & CALL_HAS_STATE)
        at = varint_put(at, zigzag_encode(note.state));
    if (note.parts & CALL_HAS_METHOD)
        at = varint_put(at, note.method);
    return at;
}

/* Between two objects. Returns where a note fits; more do up to `call_notes_limit`. */
static inline uint8_t *call_notes_room(struct call_notes *notes)
{
    if (unlikely(notes->size > CALL_BATCH_SIZE - CALL_NOTE_SIZE))
        call_notes_flush(notes);
    return notes->batch + notes->size;
}

static inline const uint8_t *call_notes_limit(const struct call_notes *notes)
{
    return notes->batch + CALL_BATCH_SIZE - CALL_NOTE_SIZE;
}

static inline void call_notes_end(struct call_notes *notes, const uint8_t *at, uint64_t address)
{
    notes->size = (size_t)(at - notes->batch);
    notes->last_address = address;
}

/* Between two objects. */
static inline void call_notes_add(struct call_notes *notes, uint64_t address, struct call_note note)
{
    uint8_t *at = call_notes_room(notes);
    call_notes_end(notes, call_note_put(at, address - notes->last_address, note), address);
}

/* Finds or adds a method by a key of the runtime's agent. 0 once there are too many. */
uint16_t call_notes_number(struct call_notes *notes, uintptr_t key);

/* After the pause. `add_name` adds nothing for a method that it cannot name. */
void call_notes_name_methods(struct call_notes *notes,
                             void (*add_name)(void *context, uint16_t number, struct text *name),
                             void *context);

#endif
