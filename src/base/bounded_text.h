/* Building a name in a bounded buffer. What does not fit is cut off. Safe at any time, and the
 * agents link it too, so it uses libc alone. */
#ifndef HEAPDB_BASE_BOUNDED_TEXT_H
#define HEAPDB_BASE_BOUNDED_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct text {
    char *chars; /* always ended by a NUL */
    size_t size, capacity;
};

struct text text_begin(char *memory, size_t capacity);
void text_add(struct text *text, const char *more);
/* Stops at a NUL or after `count` code units. A lone surrogate becomes U+FFFD. */
void text_add_utf16(struct text *text, const uint16_t *units, size_t count);
void text_add_number(struct text *text, uint64_t number);
/* Mixes the text into `seed`; the same in every process. */
uint64_t text_hash(uint64_t seed, const char *chars);
/* Whether something may have been cut off. */
bool text_is_full(const struct text *text);
/* Adds `end`, cutting off as much of the text as it needs. */
void text_end_with(struct text *text, const char *end);
/* Goes back to an earlier size. */
void text_cut(struct text *text, size_t size);

#endif
