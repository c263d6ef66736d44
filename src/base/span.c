#include "base/span.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

struct span span_of_text(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

size_t span_size(struct span span)
{
    return (size_t)(span.end - span.start);
}

struct span span_before(struct span span, const char *at)
{
    return (struct span){span.start, at};
}

struct span span_after(struct span span, const char *at)
{
    return (struct span){at < span.end ? at + 1 : span.end, span.end};
}

struct span span_trim(struct span span)
{
    while (span.start < span.end && *span.start == ' ')
        span.start++;
    while (span.start < span.end && span.end[-1] == ' ')
        span.end--;
    return span;
}

bool span_begins(struct span span, const char *text)
{
    return span_size(span) >= strlen(text) && memcmp(span.start, text, strlen(text)) == 0;
}

bool span_equals(struct span a, struct span b, bool ignores_case)
{
    for (;; a.start++, b.start++) {
        a = span_trim(a);
        b = span_trim(b);
        if (a.start == a.end || b.start == b.end)
            return a.start == a.end && b.start == b.end;
        if (ignores_case ? tolower((uint8_t)*a.start) != tolower((uint8_t)*b.start)
                         : *a.start != *b.start)
            return false;
    }
}

bool span_is(struct span span, const char *text)
{
    return span_equals(span, span_of_text(text), false);
}

const char *span_find(struct span span, const char *stops)
{
    size_t depth = 0;
    for (; span.start < span.end; span.start++) {
        if (depth == 0 && strchr(stops, *span.start))
            break;
        if (strchr("<[(", *span.start))
            depth++;
        else if (depth > 0 && strchr(">])", *span.start))
            depth--;
    }
    return span.start;
}

const char *span_find_last(struct span span, const char *stops)
{
    const char *last = span.end;
    for (const char *at; (at = span_find(span, stops)) < span.end; span.start = at + 1)
        last = at;
    return last;
}
