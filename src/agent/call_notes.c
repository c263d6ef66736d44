#include "agent/call_notes.h"

#include <string.h>

enum { USUAL_METHODS = 4096, MAX_NAME_SIZE = 4096 };

bool call_notes_open(struct call_notes *notes, struct walk *walk)
{
    *notes = (struct call_notes){.walk = walk,
                                 .methods = agent_map_shared(sizeof *notes->methods),
                                 .slots = agent_map(CALL_SLOT_COUNT * sizeof *notes->slots)};
    if (!notes->methods || !notes->slots)
        return false;
    agent_prefault(notes->methods, USUAL_METHODS * sizeof *notes->methods->keys);
    agent_prefault(notes->slots, CALL_SLOT_COUNT * sizeof *notes->slots);
    return true;
}

void call_notes_close(struct call_notes *notes)
{
    agent_unmap(notes->methods, sizeof *notes->methods);
    agent_unmap(notes->slots, CALL_SLOT_COUNT * sizeof *notes->slots);
}

static void send_batch(struct call_notes *notes)
{
    if (notes->size)
        walk_add_part(notes->walk, WIRE_CALL_NOTES, notes->batch, notes->size);
    notes->size = 0;
    notes->last_address = 0;
}

void call_notes_end_run(struct call_notes *notes)
{
    struct call_run *run = &notes->run;
    uint8_t parts = run->note.parts;
    if (!parts)
        return;
    if (unlikely(notes->size > CALL_BATCH_SIZE - CALL_NOTE_SIZE))
        send_batch(notes);
    uint64_t address = run->last_address - run->repeats * run->stride;
    uint8_t *at = varint_put(notes->batch + notes->size,
                             zigzag_encode((int64_t)(address - notes->last_address) >> 3));
    *at++ = parts | (run->repeats ? CALL_REPEATS : 0);
    if (parts & CALL_HAS_FLAGS) {
        memcpy(at, &run->note.flags, sizeof run->note.flags);
        at += sizeof run->note.flags;
    }
    if (parts & CALL_HAS_STATE)
        at = varint_put(at, zigzag_encode(run->note.state));
    if (parts & CALL_HAS_METHOD)
        at = varint_put(at, run->note.method);
    if (run->repeats)
        at = varint_put(varint_put(at, run->repeats), run->stride / 8);
    notes->size = (size_t)(at - notes->batch);
    notes->last_address = address;
    run->note.parts = 0;
    run->repeats = 0;
}

void call_notes_flush(struct call_notes *notes)
{
    call_notes_end_run(notes);
    send_batch(notes);
}

void call_notes_name_methods(struct call_notes *notes,
                             void (*add_name)(void *context, uint16_t number, struct text *name),
                             void *context)
{
    /* The pause is over, and with it its limit. */
    notes->walk->stream.deadline_ns = UINT64_MAX;
    char memory[MAX_NAME_SIZE];
    for (uint32_t number = 1; number <= notes->methods->count && notes->walk->state == WALK_OK;
         number++) {
        struct text name = text_begin(memory, sizeof memory);
        if (notes->methods->keys[number])
            add_name(context, (uint16_t)number, &name);
        if (!name.size)
            continue;
        uint8_t *at = varint_put(varint_put(notes->batch, number), name.size);
        memcpy(at, name.chars, name.size);
        walk_add_part(notes->walk, WIRE_CALL_METHODS, notes->batch,
                      (size_t)(at - notes->batch) + name.size);
    }
}
