/* Ends the name of a type that was too deep or too long to spell out with a digest of the whole
 * type, so that it stays unlike any other name. Not while the world is stopped. */
#ifndef HEAPDB_AGENT_DIGEST_H
#define HEAPDB_AGENT_DIGEST_H

#include "base/bounded_text.h"

struct digest;

/* Adds what is one part's own, such as its name, and mentions the parts that it is made of. */
typedef void digest_describer(struct digest *digest, void *context, uintptr_t part);

/* Adds "#" and 16 hexadecimal digits, cutting the name to make room. A part is the runtime's one
 * pointer for a type. The digits are the same in every process for up to 1,024 different parts. */
void digest_end_name(struct text *name, uintptr_t type, digest_describer *describe, void *context);

void digest_add_text(struct digest *digest, const char *chars);
void digest_add_number(struct digest *digest, uint64_t number);
void digest_mention(struct digest *digest, uintptr_t part);

#endif
