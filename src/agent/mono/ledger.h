/* The code that Mono has compiled or loaded and not yet freed. Mono has no call that lists it, so
 * it is noted from the start. Not while the world is stopped. */
#ifndef HEAPDB_AGENT_MONO_LEDGER_H
#define HEAPDB_AGENT_MONO_LEDGER_H

#include <mono/metadata/object.h>
#include <stdbool.h>
#include <stdint.h>

struct compiled {
    MonoMethod *method;
    MonoDomain *domain;
    uintptr_t start;
    uint32_t size;
    uint64_t serial; /* counts up */
};

/* Sets its serial. False if it is there already: Mono reports some code more than once. */
bool ledger_add(struct compiled *code);
uint64_t ledger_next_serial(void);

/* A domain in which the method has code: `preferred` if that is one. NULL if there is none. */
MonoDomain *ledger_find_domain(MonoMethod *method, MonoDomain *preferred);

/* Takes out one piece of the method's code, in `domain` unless that is NULL. */
bool ledger_remove(MonoMethod *method, MonoDomain *domain, struct compiled *removed);

/* Goes through what has a serial below `end`. Start with the rest zeroed. */
struct ledger_cursor {
    uint64_t end;
    size_t bucket;
    uint64_t last_serial;
};
bool ledger_next(struct ledger_cursor *cursor, struct compiled *code);

/* Calls `use` if the code is still there, and keeps it there meanwhile. */
void ledger_if_live(const struct compiled *code, void (*use)(void *argument), void *argument);

#endif
