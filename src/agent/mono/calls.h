/* Notes on the tasks, async methods and delegates that a full walk meets; see agent/call_notes.h.
 */
#ifndef HEAPDB_AGENT_MONO_CALLS_H
#define HEAPDB_AGENT_MONO_CALLS_H

#include <mono/metadata/object.h>

#include "agent/call_notes.h"

struct calls;

/* NULL without memory. */
struct calls *calls_create(struct walk *walk);
/* Takes NULL. */
void calls_destroy(struct calls *calls);

/* These three may run while the world is stopped. */

/* Whether the objects of this one's class need `calls_note`. */
bool calls_want(struct calls *calls, const MonoObject *object, uint32_t number);
/* For any object, before it is written. */
void calls_note(struct calls *calls, const MonoObject *object, uint32_t number);
void calls_end_walk(struct calls *calls);

/* After the pause, through the gate, and with the hold that the pause had. */
void calls_name_methods(struct calls *calls);

#endif
