#include "report/page/html.h"

#include <string.h>

#include "base/array.h"
#include "formats/origin.h"
#include "report/page/html_data.h"

/* The make rules in src/formats/local.mk turn each of these into a list of bytes. */
static const unsigned char style[] = {
#include "report/page/style.inc"
};
static const unsigned char scripts[] = {
#include "report/page/scripts.inc"
};
static const unsigned char d3[] = {
#include "report/page/d3.inc"
};
static const unsigned char d3_licence[] = {
#include "report/page/d3_licence.inc"
};

/* The policy keeps the page off the network, whatever a name in it might say. */
static const char head[] =
    HTML_START "<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
               "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
               "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
               "style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n"
               "<title>heapdb</title>\n";

bool html_has_charts(void)
{
    return d3[0] != '\0';
}

static bool write_metadata(struct json *json, const struct leak_input *item, struct error *error)
{
    sqlite3_stmt *query;
    if (!store_prepare(item->store,
                       "SELECT key, value FROM metadata WHERE recording_id = ?1 ORDER BY key",
                       &query, error))
        return false;
    sqlite3_bind_int64(query, 1, item->snapshot->recording_id);
    size_t start = json->size;
    int status;
    while ((status = sqlite3_step(query)) == SQLITE_ROW && json->size < start + SHARE_OF_METADATA) {
        json_text(json, json->size > start ? ",[" : "[",
                  (const char *)sqlite3_column_text(query, 0));
        json_text(json, ",", (const char *)sqlite3_column_text(query, 1));
        json_put(json, "]");
    }
    bool ok = status == SQLITE_ROW || status == SQLITE_DONE || store_fail(item->store, error);
    sqlite3_finalize(query);
    return ok;
}

static bool write_about(struct json *json, const struct html_input *input, struct error *error)
{
    const struct leak_input *last = &input->items[input->count - 1];
    struct origin origin;
    if (!origin_load(last->store, last->snapshot->recording_id, &origin, error))
        return false;
    json_text(json, "{\"version\":", PACKAGE_VERSION);
    json_text(json, ",\"file\":", basename(store_path(last->store)));
    json_measured(json, ",\"pid\":", origin.pid ? origin.pid : UNMEASURED);
    json_put(json, ",\"metadata\":[");
    bool ok = write_metadata(json, last, error);
    json_put(json, "]}");
    return ok;
}

static bool write_data(const struct html_input *input, FILE *out, struct error *error)
{
    static const struct {
        const char *key;
        bool (*write)(struct json *json, const struct html_input *input, struct error *error);
    } parts[] = {
        {"about", write_about},  {"timeline", html_timeline}, {"classes", html_classes},
        {"leaks", html_leaks},   {"retained", html_retained}, {"allocations", html_allocations},
        {"memory", html_memory},
    };
    struct json json = {.out = out};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        json_put(&json, "%s\"%s\":", i ? ",\n" : "{", parts[i].key);
        if (!parts[i].write(&json, input, error))
            return false;
    }
    json_put(&json, "}");
    return true;
}

static void write_d3(FILE *out)
{
    fputs("<pre id=\"d3-licence\" hidden>", out);
    for (const unsigned char *at = d3_licence; *at; at++)
        fprintf(out, *at == '<' || *at == '&' ? "&#%d;" : "%c", *at);
    fprintf(out, "</pre>\n<script>%s</script>\n", d3);
}

bool html_write(const struct html_input *input, FILE *out, struct error *error)
{
    fprintf(out, "%s<style>\n%s</style>\n<body>\n", head, style);
    fputs("<noscript>This page needs JavaScript.</noscript>\n"
          "<script id=\"data\" type=\"application/json\">",
          out);
    if (!write_data(input, out, error))
        return false;
    fputs("</script>\n", out);
    if (html_has_charts())
        write_d3(out);
    fprintf(out, "<script>\n%s</script>\n</html>\n", scripts);
    return true;
}
