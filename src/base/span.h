/* A piece of a longer text, for taking names apart without copying them. */
#ifndef HEAPDB_BASE_SPAN_H
#define HEAPDB_BASE_SPAN_H

#include <stdbool.h>
#include <stddef.h>

struct span {
    const char *start, *end;
};

struct span span_of_text(const char *text);
size_t span_size(struct span span);

/* What lies on either side of the character at `at`, which may also be the span's end. */
struct span span_before(struct span span, const char *at);
struct span span_after(struct span span, const char *at);
/* Without the spaces at its ends. */
struct span span_trim(struct span span);

bool span_begins(struct span span, const char *text);
/* In these two, spaces do not count. */
bool span_equals(struct span a, struct span b, bool ignores_case);
bool span_is(struct span span, const char *text);

/* The first or last of the characters in `stops` that is in no <>, [] or (). Gives the span's end
 * if there is none. */
const char *span_find(struct span span, const char *stops);
const char *span_find_last(struct span span, const char *stops);

#endif
