/* Which process and files the page is of. */
#include "formats/origin.h"
#include "report/page/html_data.h"
#include "store/query.h"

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

static bool starts_a_file(const struct html_input *input, size_t index)
{
    return index == 0 || input->items[index].store != input->items[index - 1].store;
}

static void write_files(struct json *json, const struct html_input *input)
{
    size_t end = json->size + SHARE_OF_METADATA;
    for (size_t i = 0; i < input->count && json->size < end; i++)
        if (starts_a_file(input, i))
            json_text(json, i ? "," : ",\"files\":[", html_file_name(input, &input->items[i]));
    json_put(json, "]");
}

/* Whether a command on the files has to say which process it means. */
static bool write_needs_pid(struct json *json, const struct html_input *input, struct error *error)
{
    int64_t has_others = 0;
    for (size_t i = 0; i < input->count && !has_others; i++)
        if (starts_a_file(input, i) &&
            !store_number(input->items[i].store,
                          "SELECT count(DISTINCT pid) > 1 OR count(DISTINCT process_key) > 1"
                          " FROM recordings",
                          NO_VALUES, &has_others, error))
            return false;
    json_put(json, ",\"needsPid\":%d", has_others == 1);
    return true;
}

struct incomplete_list {
    struct json *json;
    const char *file;
    size_t end, written, left_out;
};

static bool write_incomplete_row(void *context, sqlite3_stmt *row, struct error *error)
{
    (void)error;
    struct incomplete_list *list = context;
    struct json_mark mark = json_mark(list->json);
    json_shared_text(list->json, list->written ? ",[" : "[", list->file);
    json_measured(list->json, ",", row_figure(row, 0));
    json_shared_text(list->json, ",", row_text(row, 1));
    json_put(list->json, "]");
    ++*(json_keep_within(list->json, mark, list->end) ? &list->written : &list->left_out);
    return true;
}

/* Every command warns of these. One that lacks objects is not among the input, and may be a whole
 * recording, so the process is what they are found by. */
static bool write_incomplete(struct json *json, const struct html_input *input, struct error *error)
{
    struct incomplete_list list = {.json = json, .end = json->size + SHARE_OF_METADATA};
    json_put(json, ",\"incomplete\":[");
    for (size_t i = 0; i < input->count; i++) {
        const struct leak_input *item = &input->items[i];
        list.file = html_file_name(input, item);
        if (starts_a_file(input, i) &&
            !store_each(
                item->store,
                "SELECT snapshot_id, note FROM snapshot_rows JOIN recordings USING (recording_id)"
                " WHERE note GLOB '" SNAPSHOT_INCOMPLETE "*'"
                " AND pid IS (SELECT pid FROM recordings WHERE recording_id = ?1)"
                " ORDER BY snapshot_id",
                VALUES(sql_integer(item->snapshot->recording_id)), write_incomplete_row, &list,
                error))
            return false;
    }
    json_put(json, "],\"incompleteLeftOut\":%zu", list.left_out);
    return true;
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
    write_files(json, input);
    bool ok = write_needs_pid(json, input, error) && write_incomplete(json, input, error) &&
              write_metadata(json, last, error);
    json_put(json, "}");
    return ok;
}
