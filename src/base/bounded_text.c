#include "base/bounded_text.h"

#include <string.h>

struct text text_begin(char *memory, size_t capacity)
{
    memory[0] = '\0';
    return (struct text){.chars = memory, .capacity = capacity};
}

void text_cut(struct text *text, size_t size)
{
    text->size = size;
    text->chars[size] = '\0';
}

void text_add(struct text *text, const char *more)
{
    size_t size = strnlen(more, text->capacity - 1 - text->size);
    while (size > 0 && (more[size] & 0xc0) == 0x80)
        size--;
    memcpy(text->chars + text->size, more, size);
    text_cut(text, text->size + size);
}

bool text_is_full(const struct text *text)
{
    enum { LONGEST_CHARACTER = 4 };
    return text->size + LONGEST_CHARACTER >= text->capacity;
}

void text_end_with(struct text *text, const char *end)
{
    size_t size = text->size, needed = strlen(end) + 1;
    while (size > 0 && (size + needed > text->capacity || (text->chars[size] & 0xc0) == 0x80))
        size--;
    text_cut(text, size);
    text_add(text, end);
}

static void add_code_point(struct text *text, uint32_t point)
{
    static const uint8_t lead_bits[] = {0x00, 0xc0, 0xe0, 0xf0};
    int trailing = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
    char bytes[5] = {0};
    for (int i = trailing; i > 0; i--, point >>= 6)
        bytes[i] = (char)(0x80 | (point & 0x3f));
    bytes[0] = (char)(lead_bits[trailing] | point);
    text_add(text, bytes);
}

void text_add_utf16(struct text *text, const uint16_t *units, size_t count)
{
    for (size_t i = 0; i < count && units[i]; i++) {
        uint32_t point = units[i];
        bool is_pair =
            (point & 0xfc00) == 0xd800 && i + 1 < count && (units[i + 1] & 0xfc00) == 0xdc00;
        if (is_pair)
            point = 0x10000 + ((point & 0x3ff) << 10) + (units[++i] & 0x3ffU);
        else if ((point & 0xf800) == 0xd800)
            point = 0xfffd;
        add_code_point(text, point);
    }
}

void text_add_number(struct text *text, uint64_t number)
{
    char digits[21] = {0};
    char *first = digits + sizeof digits - 1;
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    text_add(text, first);
}

uint64_t text_hash(uint64_t seed, const char *chars)
{
    uint64_t hash = seed ^ UINT64_C(0xcbf29ce484222325);
    for (; *chars; chars++)
        hash = (hash ^ (uint8_t)*chars) * UINT64_C(0x100000001b3);
    return hash;
}
