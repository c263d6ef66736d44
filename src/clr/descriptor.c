#include "clr/descriptor.h"

#include <string.h>

#define MAGIC UINT64_C(0x0043414443434e44) /* "DNCCDAC" */

enum { HAS_32_BIT_POINTERS = 0x2, LAST_KNOWN_FORMAT = 2 };
enum { MAX_JSON_SIZE = 1 << 20, MAX_DEPTH = 8, MAX_KEY_SIZE = 160 };

struct header {
    uint64_t magic;
    uint32_t flags, json_size;
    uintptr_t json;
    uint32_t pointer_count;
    uintptr_t pointers; /* addresses that only the linker knew, to which the JSON refers by index */
};

struct word {
    const char *chars;
    int size;
};

struct reader {
    const struct clr *clr;
    clr_descriptor_visitor *visit;
    void *context;
    bool is_nested; /* in another descriptor */
    struct header header;
    const char *at, *end;
    struct word path[MAX_DEPTH]; /* the keys of the objects around the value at hand */
};

static bool read_descriptor(struct reader *reader, uintptr_t address);

/* --- What the values mean --- */

static bool is_word(struct word word, const char *text)
{
    return (size_t)word.size == strlen(text) && memcmp(word.chars, text, strlen(text)) == 0;
}

/* A number is decimal or hexadecimal, in quotes or not. Since .NET 11 a version starts with a c. */
static bool parse_number(struct word word, uint64_t *number)
{
    static const char digits[] = "0123456789abcdef";
    bool is_hex = word.size > 2 && word.chars[0] == '0' && word.chars[1] == 'x';
    size_t base = is_hex ? 16 : 10;
    int at = is_hex ? 2 : word.size > 1 && word.chars[0] == 'c';
    for (*number = 0; at < word.size; at++) {
        const char *digit = memchr(digits, word.chars[at], base);
        if (!digit || __builtin_mul_overflow(*number, base, number) ||
            __builtin_add_overflow(*number, digit - digits, number))
            return false;
    }
    return word.size > 0;
}

static void report(struct reader *reader, struct word first, char joint, struct word second,
                   uint64_t value)
{
    char key[MAX_KEY_SIZE];
    if (first.size + second.size + 2 > MAX_KEY_SIZE)
        return;
    memcpy(key, first.chars, (size_t)first.size);
    key[first.size] = joint;
    memcpy(key + first.size + 1, second.chars, (size_t)second.size);
    key[first.size + 1 + second.size] = '\0';
    reader->visit(reader->context, key, value);
}

/* The entry is the address of a pointer, which is null until that part of the runtime starts. */
static bool read_nested(const struct reader *outer, uintptr_t pointer)
{
    struct reader reader = {
        .clr = outer->clr, .visit = outer->visit, .context = outer->context, .is_nested = true};
    uintptr_t address = clr_word(outer->clr, pointer);
    return !address || outer->is_nested || read_descriptor(&reader, address);
}

/* A value stands alone, or first in an array before its type's name. One more pair of brackets
 * makes it an index of a pointer. */
static bool take_value(struct reader *reader, int depth, struct word word, int brackets)
{
    const struct word *path = reader->path, nothing = {"", 0};
    uint64_t value = 0;
    bool is_number = parse_number(word, &value);
    if (depth == 1 && is_word(path[0], "version"))
        return is_number && value <= LAST_KNOWN_FORMAT;
    /* Any other would mean that entries which equal a published list were left out. */
    if (depth == 1 && is_word(path[0], "baseline"))
        return is_word(word, "empty");
    if (!is_number)
        return true;
    if (brackets == 2) {
        if (value >= reader->header.pointer_count)
            return false;
        value = clr_element(reader->clr, reader->header.pointers, value);
    }
    if (depth == 3 && is_word(path[0], "types"))
        report(reader, path[1], '.', path[2], value);
    else if (depth == 2 && is_word(path[0], "globals"))
        report(reader, nothing, '$', path[1], value);
    else if (depth == 2 && is_word(path[0], "contracts"))
        report(reader, nothing, '@', path[1], value);
    else if (depth == 2 && is_word(path[0], "subDescriptors"))
        return read_nested(reader, value);
    return true;
}

/* --- The JSON --- */

static bool skip(struct reader *reader, char expected)
{
    while (reader->at < reader->end && *reader->at && strchr(" \t\r\n", *reader->at))
        reader->at++;
    bool is_there = reader->at < reader->end && *reader->at == expected;
    reader->at += is_there;
    return is_there;
}

/* A string, with its escapes left as they are, or a bare number or literal. */
static bool read_word(struct reader *reader, struct word *word)
{
    bool is_quoted = skip(reader, '"');
    word->chars = reader->at;
    while (reader->at < reader->end && !strchr(is_quoted ? "\"" : ",:]} \t\r\n", *reader->at))
        reader->at += *reader->at == '\\' && reader->at + 1 < reader->end ? 2 : 1;
    word->size = (int)(reader->at - word->chars);
    return is_quoted ? skip(reader, '"') : word->size > 0;
}

/* `brackets` counts the arrays that the value comes first in; it is negative for any later one. */
static bool read_value(struct reader *reader, int depth, int brackets, int nesting)
{
    if (nesting == MAX_DEPTH)
        return false;
    if (skip(reader, '{')) {
        if (skip(reader, '}'))
            return true;
        do {
            if (!read_word(reader, &reader->path[depth]) || !skip(reader, ':') ||
                !read_value(reader, depth + 1, brackets ? -1 : 0, nesting + 1))
                return false;
        } while (skip(reader, ','));
        return skip(reader, '}');
    }
    if (skip(reader, '[')) {
        if (skip(reader, ']'))
            return true;
        for (brackets += brackets >= 0; read_value(reader, depth, brackets, nesting + 1);
             brackets = -1)
            if (!skip(reader, ','))
                return skip(reader, ']');
        return false;
    }
    struct word word;
    return read_word(reader, &word) && depth > 0 &&
           (brackets < 0 || take_value(reader, depth, word, brackets));
}

static bool read_descriptor(struct reader *reader, uintptr_t address)
{
    struct header *header = &reader->header;
    if (!clr_read(reader->clr, address, header, sizeof *header) || header->magic != MAGIC ||
        (header->flags & HAS_32_BIT_POINTERS) || header->json_size > MAX_JSON_SIZE ||
        !(reader->at = clr_view(reader->clr, header->json, header->json_size)))
        return false;
    reader->end = reader->at + header->json_size;
    return read_value(reader, 0, 0, 0);
}

bool clr_descriptor_read(const struct clr *clr, uintptr_t address, clr_descriptor_visitor *visit,
                         void *context)
{
    struct reader reader = {.clr = clr, .visit = visit, .context = context};
    return read_descriptor(&reader, address);
}
