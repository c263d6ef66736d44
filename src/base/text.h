/* Text from a target or a file, which may hold anything, on its way to a reader. */
#ifndef HEAPDB_BASE_TEXT_H
#define HEAPDB_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

enum { TEXT_REPLACEMENT = 0xfffd };

struct character {
    uint32_t code; /* or the byte itself when it is not valid UTF-8 */
    uint8_t size;  /* in bytes */
    bool is_valid;
};

/* The first character of `size` bytes; `size` is not 0. */
struct character text_decode(const char *text, size_t size);

/* Writes up to four bytes of UTF-8, and returns their end. Half a surrogate pair becomes U+FFFD. */
char *text_encode(char *at, uint32_t code);

/* What two UTF-16 code units stand for, or 0 if they are no surrogate pair. */
static inline uint32_t text_join_surrogates(uint32_t high, uint32_t low)
{
    bool is_pair = high >> 10 == 0xd800 >> 10 && low >> 10 == 0xdc00 >> 10;
    return is_pair ? 0x10000 + ((high & 0x3ff) << 10 | (low & 0x3ff)) : 0;
}

/* Whether a terminal would obey or hide it instead of showing it: controls, bidi marks and such. */
bool text_is_hidden(uint32_t code);

/* Escaping spells hidden characters and invalid bytes as \n, \x1b or \u202e. */
enum { TEXT_ESCAPE_GROWTH = 4 };
/* Returns the size written. `escaped` has room for TEXT_ESCAPE_GROWTH * size + 1 bytes. */
size_t text_escape(const char *text, size_t size, char *escaped);
void text_write_escaped(FILE *out, const char *text, size_t size);

/* Terminal cells of escaped text, whatever the locale. */
size_t text_width(const char *text, size_t size);

/* Makes an escaped name at most `width` cells wide, in place: first by dropping the framework's
 * namespaces, then by cutting out its middle. Returns the new size; adds no NUL. */
size_t text_shorten(char *text, size_t size, size_t width, bool has_unicode);

/* Finds the word that a mistyped one most likely stands for. Set `typed`, then offer each word. */
struct suggestion {
    const char *typed;
    const char *best; /* NULL when nothing came close */
    size_t distance;
};
void suggestion_offer(struct suggestion *suggestion, const char *word);

#endif
