/* Names in events. They cost no call into a runtime that may be holding its locks. */
#include <string.h>

#include "agent/coreclr/tracing/tracing.h"

enum { MAX_DEPTH = 40 };

size_t event_string(const struct event *event, size_t offset, struct text *text)
{
    uint16_t units[1024];
    size_t count = 0;
    for (; offset + sizeof *units <= event->size; offset += sizeof *units) {
        uint16_t unit;
        memcpy(&unit, event->data + offset, sizeof unit);
        if (!unit)
            break;
        if (count < sizeof units / sizeof *units)
            units[count++] = unit;
    }
    if (text && count)
        text_add_utf16(text, units, count);
    return offset + sizeof *units;
}

/* A backslash escapes the next character. */
static const char *copy_until(const char *at, const char *stops, struct text *text)
{
    for (; *at && !strchr(stops, *at); at++) {
        at += at[0] == '\\' && at[1];
        if (text)
            text_add(text, (const char[]){*at, '\0'});
    }
    return at;
}

/* Not an array's "[]", "[,]" or "[*]". */
static bool opens_arguments(const char *at)
{
    return at[0] == '[' && !strchr("],*", at[1]);
}

/* The event reads Outer`1+Inner`1[A,B][], where SOS reads Outer<A>+Inner<B>[]. */
static const char *respell(const char *at, struct text *text, int depth)
{
    if (depth == MAX_DEPTH)
        return at + strlen(at);
    const char *rest = copy_until(at, "[],", NULL), *end = rest;
    bool has_arguments = opens_arguments(rest);
    while ((at = copy_until(at, has_arguments ? "`[]," : "[],", text)) < end) {
        uint64_t count = agent_parse_number(++at);
        at += strspn(at, "0123456789");
        uint64_t used = 0;
        for (; used < count && (*rest == '[' || *rest == ','); used++) {
            text_add(text, used ? ", " : "<");
            rest = respell(rest + 1, text, depth + 1);
        }
        text_add(text, used ? ">" : "");
    }
    /* A compiler's own types can have arguments that no "`" announces. */
    bool has_more = false;
    for (; has_arguments && (*rest == '[' || *rest == ','); has_more = true) {
        text_add(text, has_more ? ", " : "<");
        rest = respell(rest + 1, text, depth + 1);
    }
    text_add(text, has_more ? ">" : "");
    rest += has_arguments && *rest == ']';
    while (*rest == '[' && !opens_arguments(rest)) {
        rest = copy_until(rest, "]", text);
        text_add(text, "]");
        rest += *rest != '\0';
    }
    return copy_until(rest, "[],", text);
}

void type_respell(const char *name, struct text *text)
{
    copy_until(respell(name, text, 0), "", text);
}
