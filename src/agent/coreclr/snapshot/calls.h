/* Notes on the tasks, async methods and delegates that a full walk meets; see agent/call_notes.h.
 */
#ifndef HEAPDB_CORECLR_CALLS_H
#define HEAPDB_CORECLR_CALLS_H

#include "agent/call_notes.h"
#include "agent/coreclr/host/own_memory.h"
#include "agent/coreclr/types/call_classes.h"

struct known_classes;

/* Shared with a forked child. */
struct code_facts {
    uint64_t unload_count;                      /* the profiler's, in the pause */
    atomic_bool may_be_dynamic[UINT16_MAX + 1]; /* by method number */
};

struct calls {
    struct profiler *profiler;
    struct calls *lead; /* owns `facts`, `classes` and the methods; itself, unless a helper's */
    struct call_notes notes;
    struct code_facts *facts;
    struct own_memory memory; /* opened when it is first needed, as a child needs its own */
    bool has_memory;
    uintptr_t last_key; /* with its method's number: neighbours often have the same */
    uint16_t last_method;
    struct claimed_class {
        struct call_reader reader;
        struct usual_form form;
    } claims[WIRE_MAX_CLASSES]; /* by class number */
    struct call_classes classes;
};

/* NULL without memory. */
struct calls *calls_create(struct profiler *profiler, struct walk *walk);
/* For a thread that helps with the same walk. */
struct calls *calls_create_helper(struct calls *lead, struct walk *walk);
/* Takes NULL. */
void calls_destroy(struct calls *calls);

/* These four may run while the world is stopped. */

/* Takes the usual form away from a class that needs notes, so that the walk's loop stops at it. */
void calls_claim_class(struct calls *calls, uintptr_t class, uint32_t number,
                       struct usual_form *form);
/* Notes, counts and writes objects of such classes that start before `end`, as that loop does the
 * others. Returns the first that it left. */
uintptr_t calls_write_run(struct calls *calls, struct known_classes *known, uintptr_t object,
                          uintptr_t end);
/* For any other object, before it is written. */
void calls_note(struct calls *calls, uintptr_t object, uint32_t number);
void calls_end_walk(struct calls *calls);

/* After the pause, and after a forked child has ended. */
void calls_name_methods(struct calls *calls);

#endif
