#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "base/text.h"
#include "report/json_escape.h"
#include "report/page/html_data.h"

enum { MAX_TEXT_SIZE = 1000 };

void json_put(struct json *json, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int size = json->out ? vfprintf(json->out, format, values) : vsnprintf(NULL, 0, format, values);
    va_end(values);
    json->size += size > 0 ? (size_t)size : 0;
}

void json_text(struct json *json, const char *before, const char *text)
{
    if (!text) {
        json_put(json, "%snull", before);
        return;
    }
    /* Hidden characters are spelled out as in the terminal, so that no name can pose as another. */
    char shown[TEXT_ESCAPE_GROWTH * MAX_TEXT_SIZE + 1];
    size_t size = strnlen(text, MAX_TEXT_SIZE);
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    size_t shown_size = text_escape(text, size, shown);

    json_put(json, "%s\"", before);
    json->size += json_escape(json->out, shown, shown_size, JSON_IN_SCRIPT);
    json_put(json, "%s\"", text[size] ? "\\u2026" : "");
}

void json_measured(struct json *json, const char *before, int64_t value)
{
    if (value < 0)
        json_put(json, "%snull", before);
    else
        json_put(json, "%s%" PRId64, before, value);
}
