/* A full snapshot's notes on tasks, async methods and delegates; see wire/calls.h. They gather
 * beside the object stream, and join it a batch at a time. A method is only numbered in the pause,
 * and named after it. All but opening, closing and naming may run while the world is stopped. */
#ifndef HEAPDB_AGENT_CALL_NOTES_H
#define HEAPDB_AGENT_CALL_NOTES_H

#include "agent/call_methods.h"
#include "agent/walk.h"
#include "base/bounded_text.h"
#include "wire/calls.h"

enum { CALL_BATCH_SIZE = 8 << 10, CALL_NOTE_SIZE = 6 * VARINT_MAX_SIZE };

/* Objects with one note, at even distances. Tasks and delegates that pile up mostly lie so. */
struct call_run {
    struct call_note note; /* no parts: there is no run */
    uint32_t repeats;
    uint64_t last_address, stride;
};

struct call_notes {
    struct walk *walk;
    struct call_methods *methods;
    _Atomic uint16_t *slots; /* method numbers, by the hash of their keys */
    struct call_run run;     /* not yet in the batch */
    uint64_t last_address;   /* in the batch */
    size_t size;
    uint8_t batch[CALL_BATCH_SIZE];
};

/* Close it also after a failure. */
bool call_notes_open(struct call_notes *notes, struct walk *walk);
void call_notes_close(struct call_notes *notes);

/* After the last object. */
void call_notes_flush(struct call_notes *notes);

/* The slow path of `call_notes_add`. */
void call_notes_end_run(struct call_notes *notes);

/* Between two objects. */
static inline __attribute__((always_inline)) void
call_notes_add(struct call_notes *notes, uint64_t address, struct call_note note)
{
    struct call_run *run = &notes->run;
    uint64_t stride = address - run->last_address;
    bool is_same =
        !((note.flags ^ run->note.flags) | (uint32_t)(note.state ^ run->note.state) |
          (uint32_t)(note.method ^ run->note.method) | (uint32_t)(note.parts ^ run->note.parts));
    if (is_same && (run->repeats ? stride == run->stride && run->repeats < CALL_MAX_REPEATS
                                 : stride <= CALL_MAX_STRIDE)) {
        run->repeats++;
        run->stride = stride;
    } else {
        call_notes_end_run(notes);
        run->note = note;
    }
    run->last_address = address;
}

/* The same for a run of up to CALL_MAX_REPEATS and CALL_MAX_STRIDE. */
static inline void call_notes_add_run(struct call_notes *notes, struct call_run run)
{
    call_notes_end_run(notes);
    notes->run = run;
}

static inline uint16_t call_notes_number(struct call_notes *notes, uintptr_t key)
{
    return call_methods_number(notes->methods, notes->slots, key);
}

/* After the pause. `add_name` adds nothing for a method that it cannot name. */
void call_notes_name_methods(struct call_notes *notes,
                             void (*add_name)(void *context, uint16_t number, struct text *name),
                             void *context);

#endif
