#include "report/json_escape.h"

#include "base/text.h"

enum { ESCAPE_CAPACITY = 16 };

/* Returns the size of the escape, or 0 when the character needs none. */
static int spell(struct character character, enum json_place place, char escape[ESCAPE_CAPACITY])
{
    uint32_t code = character.code;
    if (!character.is_valid)
        return snprintf(escape, ESCAPE_CAPACITY, "\\\\x%02x", code);
    if (code == '"' || code == '\\')
        return snprintf(escape, ESCAPE_CAPACITY, "\\%c", (char)code);
    if (text_is_hidden(code) || (code == '<' && place == JSON_IN_SCRIPT))
        return snprintf(escape, ESCAPE_CAPACITY, "\\u%04x", code);
    return 0;
}

static size_t put(FILE *out, const char *bytes, size_t size)
{
    if (out)
        fwrite(bytes, 1, size, out);
    return size;
}

size_t json_escape(FILE *out, const char *text, size_t size, enum json_place place)
{
    size_t total = 0, plain_from = 0;
    for (size_t at = 0; at < size;) {
        struct character character = text_decode(text + at, size - at);
        char escape[ESCAPE_CAPACITY];
        int escape_size = spell(character, place, escape);
        if (escape_size > 0) {
            total += put(out, text + plain_from, at - plain_from);
            total += put(out, escape, (size_t)escape_size);
            plain_from = at + character.size;
        }
        at += character.size;
    }
    return total + put(out, text + plain_from, size - plain_from);
}
