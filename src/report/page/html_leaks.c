/* The verdict of `diagnose` and the suspects of `leaks`, from one search and in their words. */
#include <inttypes.h>

#include "report/diagnosis.h"
#include "report/finding_words.h"
#include "report/leak_report.h"
#include "report/leak_words.h"
#include "report/page/html_data.h"
#include "report/path_lines.h"

enum { MAX_SUSPECTS = 10, SHARE_OF_SPELLINGS = 10 * 1000 };

/* How the words spell each class that they may name, for the page to make links of. */
struct spellings {
    struct json *json;
    size_t count, end;
};

static void add_spelling(struct spellings *spellings, const char *spelling, const char *class)
{
    struct json *json = spellings->json;
    if (!class || !*class)
        return;
    struct json_mark mark = json_mark(json);
    json_shared_text(json, spellings->count ? ",[" : "[", spelling);
    json_shared_text(json, ",", class);
    json_put(json, "]");
    spellings->count += json_keep_within(json, mark, spellings->end);
}

static void add_class(struct spellings *spellings, const char *class)
{
    if (class)
        add_spelling(spellings, leak_class_text(class).text, class);
}

static void add_path_line(void *spellings, const struct path_line *line)
{
    add_spelling(spellings, line->spelling.text, line->class);
}

static void add_suspect(struct spellings *spellings, const struct leak_suspect *suspect)
{
    add_class(spellings, suspect->class);
    add_class(spellings, suspect->birthplace_class);
    if (suspect->path.holder)
        path_visit_lines(&suspect->path, false, add_path_line, spellings);
    add_class(spellings, suspect->holder.class.text);
    add_class(spellings, suspect->via.class.text);
    add_class(spellings, suspect->also.class.text);
}

static struct spellings begin_spellings(struct json *json)
{
    json_put(json, ",\"spellings\":[");
    return (struct spellings){.json = json, .end = json->size + SHARE_OF_SPELLINGS};
}

static bool write_entry(struct json *json, const struct leak_report *report,
                        struct leak_entry entry, size_t number, struct error *error)
{
    struct printout words;
    if (!printout_begin(&words, error))
        return false;
    leak_entry_print(words.stream, report, entry, number, false, false);
    json_printout(json, number > 1 ? ",{\"lines\":" : "{\"lines\":", &words);
    const struct leak_figures figures = leak_entry_figures(report, entry);
    json_put(json, ",\"areBytes\":%d,\"figures\":[", figures.are_bytes);
    for (size_t i = 0; i < figures.count; i++)
        json_measured(json, i ? "," : "", figures.values[i]);
    json_put(json, "]");
    if (entry.suspect && entry.suspect->path.holder)
        html_path(json, ",\"fullPath\":", &entry.suspect->path, true);
    struct spellings spellings = begin_spellings(json);
    if (entry.finding)
        add_class(&spellings, entry.finding->class.text);
    if (entry.suspect)
        add_suspect(&spellings, entry.suspect);
    json_put(json, "]}");
    return true;
}

static bool write_entries(struct json *json, const struct leak_report *report, struct error *error)
{
    struct leak_cursor cursor = {.report = report};
    size_t end = json->size + SHARE_OF_SUSPECTS, left_out = 0;
    json_put(json, ",\"entries\":[");
    for (struct leak_entry entry; leak_next_entry(&cursor, &entry);) {
        struct json_mark mark = json_mark(json);
        if (!left_out && !write_entry(json, report, entry, cursor.number, error))
            return false;
        left_out += left_out || !json_keep_within(json, mark, end);
    }
    json_put(json, "],\"leftOut\":%zu", left_out);
    return true;
}

static void write_split(struct json *json, const struct leak_report *report)
{
    struct split_row rows[SPLIT_MAX_ROWS + 1];
    size_t count = leak_split_rows(report, rows);
    rows[count++] = (struct split_row){"working set", report->process};
    for (size_t i = 0; i < count; i++) {
        json_text(json, i ? ",{\"name\":" : ",\"split\":[{\"name\":", rows[i].name);
        json_measured(json, ",\"before\":", rows[i].change.before);
        json_measured(json, ",\"after\":", rows[i].change.after);
        json_put(json, "}");
    }
    json_put(json, "]");
}

static void write_compared(struct json *json, const struct html_input *input,
                           const struct leak_report *report)
{
    size_t start = input->verdict.warm_up_count;
    html_snapshot(json, ",\"first\":", input, start + report->compared[0]);
    html_snapshot(json, ",\"last\":", input, start + report->compared[report->compared_count - 1]);
    bool is_sampled = false;
    for (size_t i = 0; i < report->compared_count; i++)
        is_sampled |= input->items[start + report->compared[i]].snapshot->is_estimate;
    json_put(json, ",\"isSampled\":%d", is_sampled);
}

static bool write_comparison(struct json *json, const struct html_input *input,
                             const struct leak_report *report, struct error *error)
{
    struct printout remarks;
    if (!printout_begin(&remarks, error))
        return false;
    leak_remarks_print(remarks.stream, report);
    json_printout(json, ",\"comparison\":{\"remarks\":", &remarks);
    html_snapshot(json, ",\"from\":", input, input->verdict.warm_up_count);
    html_snapshot(json, ",\"to\":", input, input->count - 1);
    json_put(json, ",\"compared\":%zu,\"span\":%" PRId64, report->compared_count, report->span_ns);
    write_compared(json, input, report);
    write_split(json, report);
    struct spellings spellings = begin_spellings(json);
    for (size_t i = 0; i < report->mentions.count; i++)
        add_suspect(&spellings, &report->mentions.items[i]);
    json_put(json, "]");
    bool ok = write_entries(json, report, error);
    json_put(json, "}");
    return ok;
}

bool html_leaks(struct json *json, struct page *page, struct error *error)
{
    const struct html_input *input = page->input;
    if (input->items->snapshot->snapshot_id == UNMEASURED) {
        json_put(json, "null");
        return true;
    }
    const struct diagnosis diagnosis = {.inputs = input->items + input->verdict.warm_up_count,
                                        .input_count = input->count - input->verdict.warm_up_count,
                                        .warm_up_count = input->verdict.warm_up_count,
                                        .watched_ns = input->verdict.watched_ns};
    bool has_series = diagnosis.input_count > 1;
    struct leak_report report = {0};
    struct printout verdict;
    bool ok = (!has_series || leaks_find(diagnosis.inputs, diagnosis.input_count,
                                         LEAKS_DEFAULT_MIN_GROWTH, MAX_SUSPECTS, &report, error)) &&
              printout_begin(&verdict, error);
    if (ok) {
        ok = diagnosis_print_verdict(verdict.stream, &diagnosis, &report, error);
        json_printout(json, "{\"verdict\":", &verdict);
        json_put(json, ",\"suspectCount\":%zu", leak_entry_count(&report));
    }
    ok = ok && (!has_series || write_comparison(json, input, &report, error));
    json_put(json, "}");
    page->omits_exit = report.omits_exit;
    leak_report_free(&report);
    return ok;
}
