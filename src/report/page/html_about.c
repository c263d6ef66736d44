/* Which process and files the page is of. */
#include <string.h>

#include "formats/origin.h"
#include "report/page/html_data.h"

static bool write_metadata(struct json *json, const struct leak_input *item, struct error *error)
{
    sqlite3_stmt *query;
    if (!store_prepare(item->store,
                       "SELECT key, value FROM metadata WHERE recording_id = ?1 ORDER BY key",
                       &query, error))
        return false;
    sqlite3_bind_int64(query, 1, item->snapshot->recording_id);
    size_t end = json->size + SHARE_OF_METADATA, written = 0, left_out = 0;
    int status;
    json_put(json, ",\"metadata\":[");
    while ((status = sqlite3_step(query)) == SQLITE_ROW) {
        struct json_mark mark = json_mark(json);
        json_text(json, written ? ",[" : "[", (const char *)sqlite3_column_text(query, 0));
        json_text(json, ",", (const char *)sqlite3_column_text(query, 1));
        json_put(json, "]");
        ++*(json_keep_within(json, mark, end) ? &written : &left_out);
    }
    json_put(json, "],\"metadataLeftOut\":%zu", left_out);
    bool ok = status == SQLITE_DONE || store_fail(item->store, error);
    sqlite3_finalize(query);
    return ok;
}

static void write_files(struct json *json, const struct html_input *input)
{
    size_t end = json->size + SHARE_OF_METADATA;
    for (size_t i = 0; i < input->count && json->size < end; i++)
        if (i == 0 || input->items[i].store != input->items[i - 1].store)
            json_text(json, i ? "," : ",\"files\":[", basename(store_path(input->items[i].store)));
    json_put(json, "]");
}

bool html_about(struct json *json, struct page *page, struct error *error)
{
    const struct html_input *input = page->input;
    const struct leak_input *last = &input->items[input->count - 1];
    struct origin origin;
    if (!origin_load(last->store, last->snapshot->recording_id, &origin, error))
        return false;
    json_text(json, "{\"version\":", PACKAGE_VERSION);
    json_measured(json, ",\"pid\":", origin.pid ? origin.pid : UNMEASURED);
    json_put(json, ",\"needsPid\":%d", input->verdict.needs_pid);
    write_files(json, input);
    bool ok = write_metadata(json, last, error);
    json_put(json, "}");
    return ok;
}
