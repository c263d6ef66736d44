/* The static and thread-static fields that hold references, by name. */
#ifndef HEAPDB_CORECLR_STATICS_H
#define HEAPDB_CORECLR_STATICS_H

#include "agent/session.h"

struct call_classes;
struct profiler;
struct statics;

/* Before the pause. It loads no class and runs no constructor. On its way it fills the session's
 * `struct struct_index`, which is `session->local`, and `calls`, and numbers the program's own
 * classes. Returns NULL without memory. */
struct statics *statics_find(struct session *session, struct call_classes *calls);
/* Why some are missing, or NULL. It is final once the roots are added. */
const char *statics_note(const struct statics *statics);
/* Whether a collectible class was among those that were searched. */
bool statics_met_collectible(const struct statics *statics);
/* Takes NULL. */
void statics_free(struct statics *statics);

/* While the world is stopped. */
void statics_add_roots(struct statics *statics, struct profiler *profiler, struct walk *walk);

#endif
