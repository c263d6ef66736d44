#include "base/text.h"

#include <ctype.h>
#include <locale.h>
#include <pthread.h>
#include <string.h>
#include <wchar.h>

#include "base/array.h"

struct character text_decode(const char *text, size_t size)
{
    static const uint32_t lowest_code[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    struct character single = {.code = bytes[0], .size = 1, .is_valid = bytes[0] < 0x80};
    if (bytes[0] < 0xc2 || bytes[0] > 0xf4)
        return single;
    uint8_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
    if (length > size)
        return single;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return single;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    if (code < lowest_code[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return single;
    return (struct character){.code = code, .size = length, .is_valid = true};
}

char *text_encode(char *at, uint32_t code)
{
    static const uint8_t leads[] = {0, 0xc0, 0xe0, 0xf0};
    if (code >> 11 == 0xd800 >> 11)
        code = TEXT_REPLACEMENT;
    int tail = (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
    *at++ = (char)(leads[tail] | code >> (6 * tail));
    while (tail--)
        *at++ = (char)(0x80 | (code >> (6 * tail) & 0x3f));
    return at;
}

bool text_is_hidden(uint32_t code)
{
    if (code <= 0x9f)
        return code < 0x20 || code >= 0x7f;
    /* The joiners, 0x200c and 0x200d, are part of ordinary spelling in several scripts. */
    return code == 0x61c || code == 0x200b || code == 0x200e || code == 0x200f ||
           (code >= 0x2028 && code <= 0x202e) || (code >= 0x2060 && code <= 0x206f) ||
           code == 0xfeff || (code >= 0xfff9 && code <= 0xfffb);
}

static size_t escape_character(const char *text, struct character character, char *escaped)
{
    uint32_t code = character.code;
    if (character.is_valid && !text_is_hidden(code)) {
        memcpy(escaped, text, character.size);
        return character.size;
    }
    if (code == '\n' || code == '\r' || code == '\t')
        return (size_t)sprintf(escaped, "\\%c", code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
    return (size_t)sprintf(escaped, character.size == 1 ? "\\x%02x" : "\\u%04x", code);
}

size_t text_escape(const char *text, size_t size, char *escaped)
{
    size_t written = 0;
    for (size_t at = 0; at < size;) {
        struct character character = text_decode(text + at, size - at);
        written += escape_character(text + at, character, escaped + written);
        at += character.size;
    }
    escaped[written] = '\0';
    return written;
}

void text_write_escaped(FILE *out, const char *text, size_t size)
{
    char buffer[512];
    size_t used = 0;
    for (size_t at = 0; at < size;) {
        struct character character = text_decode(text + at, size - at);
        used += escape_character(text + at, character, buffer + used);
        at += character.size;
        if (at == size || used > sizeof buffer - 16) {
            fwrite(buffer, 1, used, out);
            used = 0;
        }
    }
}

static locale_t unicode_locale;

static void load_unicode_locale(void)
{
    unicode_locale = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!unicode_locale)
        unicode_locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
}

static size_t character_width(uint32_t code)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (code < 0x300)
        return 1;
    pthread_once(&once, load_unicode_locale);
    locale_t previous = uselocale(unicode_locale);
    int width = wcwidth((wchar_t)code);
    uselocale(previous);
    return width < 0 ? 1 : (size_t)width;
}

size_t text_width(const char *text, size_t size)
{
    size_t width = 0;
    for (size_t at = 0; at < size;) {
        struct character character = text_decode(text + at, size - at);
        width += character_width(character.code);
        at += character.size;
    }
    return width;
}

/* The size of the well-known namespace that the text starts with, or 0. */
static size_t framework_namespace_size(const char *text, size_t size)
{
    static const char *const namespaces[] = {
        "System.Collections.Generic.",
        "System.Collections.Concurrent.",
        "System.Collections.Immutable.",
        "System.Runtime.CompilerServices.",
        "System.Threading.Tasks.",
        "System.Threading.",
        "System.Reflection.",
    };
    for (size_t i = 0; i < COUNT_OF(namespaces); i++) {
        size_t length = strlen(namespaces[i]);
        if (length < size && memcmp(text, namespaces[i], length) == 0)
            return length;
    }
    size_t length = strlen("System."), end = length;
    if (length >= size || memcmp(text, "System.", length) != 0)
        return 0;
    while (end < size && isalnum((uint8_t)text[end]))
        end++;
    return end < size && text[end] == '.' ? 0 : length;
}

static size_t drop_framework_namespaces(char *text, size_t size)
{
    size_t kept = 0;
    for (size_t at = 0; at < size; at++) {
        if (kept == 0 || strchr("<,( ", text[kept - 1]))
            at += framework_namespace_size(text + at, size - at);
        text[kept++] = text[at];
    }
    return kept;
}

/* The size of the longest start that fits, with the marks that combine with its last letter. */
static size_t start_that_fits(const char *text, size_t size, size_t width)
{
    size_t at = 0, used = 0;
    while (at < size) {
        struct character character = text_decode(text + at, size - at);
        used += character_width(character.code);
        if (used > width)
            break;
        at += character.size;
    }
    return at;
}

size_t text_shorten(char *text, size_t size, size_t width, bool has_unicode)
{
    if (text_width(text, size) > width)
        size = drop_framework_namespaces(text, size);
    size_t whole = text_width(text, size);
    if (whole <= width)
        return size;
    const char *mark = has_unicode ? "…" : "...";
    size_t mark_size = strlen(mark), mark_width = text_width(mark, mark_size);
    if (width <= mark_width)
        return start_that_fits(text, size, width);
    /* The end of a name says the most. */
    size_t head = start_that_fits(text, size, (width - mark_width) / 3);
    size_t tail_width = width - mark_width - text_width(text, head);
    size_t tail = start_that_fits(text, size, whole - tail_width);
    while (tail < size &&
           (tail - head < mark_size || text_width(text + tail, size - tail) > tail_width))
        tail += text_decode(text + tail, size - tail).size;
    if (tail - head < mark_size)
        return head;
    memmove(text + head + mark_size, text + tail, size - tail);
    memcpy(text + head, mark, mark_size); // NOLINT(bugprone-not-null-terminated-result)
    return head + mark_size + size - tail;
}

enum { LONGEST_WORD = 40 };

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Insertions, deletions, changes and swaps of neighbours. */
static size_t edit_distance(const char *a, size_t a_size, const char *b, size_t b_size)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1] = {{0}};
    for (size_t i = 0; i <= a_size; i++) {
        for (size_t j = 0; j <= b_size; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            bool differs = tolower((uint8_t)a[i - 1]) != tolower((uint8_t)b[j - 1]);
            size_t best =
                smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a_size][b_size];
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
    size_t typed_size = strlen(suggestion->typed), word_size = strlen(word);
    if (typed_size > LONGEST_WORD || word_size > LONGEST_WORD)
        return;
    size_t distance = edit_distance(suggestion->typed, typed_size, word, word_size);
    size_t shared = smaller(typed_size, word_size);
    if (shared >= 3 && strncmp(suggestion->typed, word, shared) == 0)
        distance = smaller(distance, 1);
    size_t allowed = typed_size <= 4 ? 1 : 2;
    if (distance <= allowed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = word;
        suggestion->distance = distance;
    }
}
