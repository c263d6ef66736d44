/* The values of static fields: noted while the world is stopped, and named afterwards. */
#ifndef HEAPDB_AGENT_MONO_STATICS_H
#define HEAPDB_AGENT_MONO_STATICS_H

#include "agent/mono/ranges.h"
#include "agent/walk.h"

struct statics {
    struct walk *walk;
    struct static_value *values;
    size_t count;
};

bool statics_open(struct statics *statics, struct walk *walk);
/* Takes a zeroed one too. */
void statics_close(struct statics *statics);

/* While the world is stopped: for a range of statics, thread statics or context statics. */
void statics_note(struct statics *statics, const struct range *range);

/* After the pause, and before any domain is unloaded: adds them to the walk as roots. */
void statics_add_roots(struct statics *statics);

/* Saves sending what cannot be the address of anything. */
static inline bool may_be_address(uintptr_t word)
{
    return word >> 16 && !(word >> 52);
}

#endif
