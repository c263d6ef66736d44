#include "report/page/html_json.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

#include "base/text.h"
#include "report/json_escape.h"

enum { MAX_TEXT_SIZE = 1000, MAX_PRINTOUT_SIZE = 30 * 1000, JSON_ESCAPE_GROWTH = 6 };

struct quoted {
    char text[JSON_ESCAPE_GROWTH * TEXT_ESCAPE_GROWTH * MAX_TEXT_SIZE + 32];
};

bool json_begin(struct json *json, struct error *error)
{
    *json = (struct json){0};
    json->stream = open_memstream(&json->buffer, &json->buffer_size);
    return json->stream || error_no_memory(error);
}

bool json_finish(struct json *json, FILE *out, struct error *error)
{
    long size = ftell(json->stream);
    if (json->has_failed || size < 0 || fflush(json->stream) != 0 || ferror(json->stream))
        return error_no_memory(error);
    putc('{', out);
    fwrite(json->buffer, 1, (size_t)size, out);
    fputs(",\n\"shared\":[null", out);
    for (size_t i = 0; i < json->table.count; i++)
        fprintf(out, ",%s", (const char *)map_key(&json->values, json->table.ids[i]));
    fputs("]}", out);
    return true;
}

void json_free(struct json *json)
{
    if (json->stream)
        fclose(json->stream);
    free(json->buffer);
    map_free(&json->values);
    free(json->table.ids);
}

struct json_mark json_mark(struct json *json)
{
    return (struct json_mark){ftell(json->stream), json->size, json->table.count};
}

void json_rewind(struct json *json, struct json_mark mark)
{
    json->has_failed |= fseek(json->stream, mark.offset, SEEK_SET) != 0;
    json->size = mark.size;
    while (json->table.count > mark.shared_count) {
        uint32_t position = json->table.ids[--json->table.count];
        json->values.entries[position].value = -(int64_t)position - 1;
    }
}

bool json_keep_within(struct json *json, struct json_mark mark, size_t end)
{
    if (json->size <= end)
        return true;
    json_rewind(json, mark);
    return false;
}

void json_put(struct json *json, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    int size = vfprintf(json->stream, format, values);
    va_end(values);
    json->size += size > 0 ? (size_t)size : 0;
}

/* Hidden characters are spelled out as in the terminal, and a text that is cut ends in its hash, so
 * that no name can pose as another. */
static void quote(struct json *json, const char *text, struct quoted *quoted)
{
    char shown[TEXT_ESCAPE_GROWTH * MAX_TEXT_SIZE + 1];
    size_t size = strnlen(text, MAX_TEXT_SIZE);
    while (size && (text[size] & 0xc0) == 0x80)
        size--;
    size_t shown_size = text_escape(text, size, shown);
    FILE *out = fmemopen(quoted->text, sizeof quoted->text, "w");
    if (!out) {
        json->has_failed = true;
        *quoted->text = '\0';
        return;
    }
    putc('"', out);
    json_escape(out, shown, shown_size, JSON_IN_SCRIPT);
    if (text[size])
        fprintf(out, "\\u2026 #%08" PRIx32, XXH32(text, strlen(text), 0));
    putc('"', out);
    fclose(out);
}

void json_text(struct json *json, const char *before, const char *text)
{
    struct quoted quoted;
    if (text)
        quote(json, text, &quoted);
    json_put(json, "%s%s", before, text ? quoted.text : "null");
}

void json_measured(struct json *json, const char *before, int64_t value)
{
    if (value < 0)
        json_put(json, "%snull", before);
    else
        json_put(json, "%s%" PRId64, before, value);
}

uint32_t json_share(struct json *json, const char *value)
{
    struct error ignored;
    size_t size = strlen(value);
    int64_t *index = map_insert(&json->values, value, size, &ignored);
    if (index && *index > 0)
        return (uint32_t)*index;
    /* A new value is the last of `values`. One that was taken back has its position plus one,
     * negated. */
    size_t position = index && *index ? (size_t)(-*index - 1) : json->values.count - 1;
    if (!index || !id_list_add(&json->table, (uint32_t)position, &ignored)) {
        json->has_failed = true;
        return 0;
    }
    json->size += size + 1;
    *index = (int64_t)json->table.count;
    return (uint32_t)*index;
}

uint32_t json_share_text(struct json *json, const char *text)
{
    struct quoted quoted;
    if (!text)
        return 0;
    quote(json, text, &quoted);
    return json_share(json, quoted.text);
}

void json_shared_text(struct json *json, const char *before, const char *text)
{
    json_put(json, "%s%" PRIu32, before, json_share_text(json, text));
}

bool printout_begin(struct printout *printout, struct error *error)
{
    *printout = (struct printout){0};
    printout->stream = open_memstream(&printout->text, &printout->size);
    return printout->stream || error_no_memory(error);
}

void json_printout(struct json *json, const char *before, struct printout *printout)
{
    bool is_whole = fclose(printout->stream) == 0;
    json->has_failed |= !is_whole;
    json_put(json, "%s[", before);
    size_t end = json->size + MAX_PRINTOUT_SIZE;
    for (char *rest = is_whole ? printout->text : NULL; rest && *rest;) {
        const char *separator = rest == printout->text ? "" : ",";
        const char *line = strsep(&rest, "\n");
        if (json->size > end) {
            line = "(The page has no room for more; `heapdb leaks` shows all.)";
            rest = NULL;
        }
        json_shared_text(json, separator, line);
    }
    json_put(json, "]");
    free(printout->text);
}
