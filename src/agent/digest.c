#include "agent/digest.h"

#include <stdio.h>

enum { MAX_PARTS = 1024 };

/* Each part is described once, and mentioned by its place in `parts`. So the work does not double
 * with each level of Pair<T, T>, as the name does. */
struct digest {
    uint64_t hash;
    size_t count;
    uintptr_t parts[MAX_PARTS];
};

void digest_add_text(struct digest *digest, const char *chars)
{
    digest->hash = text_hash(digest->hash, chars);
}

void digest_add_number(struct digest *digest, uint64_t number)
{
    char memory[24];
    struct text text = text_begin(memory, sizeof memory);
    text_add_number(&text, number);
    digest_add_text(digest, text.chars);
}

void digest_mention(struct digest *digest, uintptr_t part)
{
    size_t at = 0;
    while (at < digest->count && digest->parts[at] != part)
        at++;
    if (at == digest->count && at < MAX_PARTS)
        digest->parts[digest->count++] = part;
    digest_add_number(digest, at < MAX_PARTS ? at : part);
}

void digest_end_name(struct text *name, uintptr_t type, digest_describer *describe, void *context)
{
    struct digest digest = {.count = 1, .parts = {type}};
    for (size_t i = 0; i < digest.count; i++)
        describe(&digest, context, digest.parts[i]);
    char end[24];
    snprintf(end, sizeof end, "#%016llx", (unsigned long long)digest.hash);
    text_end_with(name, end);
}
