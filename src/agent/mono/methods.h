/* Describing Mono's methods to a profile. Not while the world is stopped.
 *
 * A method has code of its own in each domain, and so a number of its own. */
#ifndef HEAPDB_AGENT_MONO_METHODS_H
#define HEAPDB_AGENT_MONO_METHODS_H

#include "agent/mono/ledger.h"
#include "agent/profile.h"

/* Adds the code's method, and returns the code as the profile takes it. */
struct profile_code methods_add_for_code(struct profile *profile, const struct compiled *code);

/* Mono has one only when it runs with --debug. */
void methods_add_il_map(struct profile *profile, const struct compiled *code);

/* For a method on the calling thread's stack, which runs in `domain` at its innermost frame. */
uint64_t methods_frame(struct profile *profile, MonoMethod *method, MonoDomain *domain);

/* Code has been compiled in a domain that can be unloaded. */
void methods_expect_unloads(void);
void methods_unload(struct profile *profile, const struct compiled *code);
void methods_unload_domain(struct profile *profile, MonoDomain *domain);

#endif
