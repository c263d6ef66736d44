#include <inttypes.h>

#include "analysis/leak_order.h"
#include "report/finding_words.h"
#include "report/leak_advice.h"
#include "report/leak_words.h"
#include "report/page/html_data.h"

enum { MAX_SUSPECTS = 10 };

static void write_change(struct json *json, const char *key, struct memory_change change)
{
    if (change.before == UNMEASURED && change.after == UNMEASURED)
        json_put(json, ",\"%s\":null", key);
    else
        json_put(json, ",\"%s\":%" PRId64, key, change.after - change.before);
}

static void write_split(struct json *json, const struct leak_report *report)
{
    struct split_row rows[SPLIT_MAX_ROWS + 1] = {{"process", report->process}};
    size_t count = 1 + leak_split_rows(report, rows + 1);
    json_put(json, ",\"split\":[");
    for (size_t i = 0; i < count; i++) {
        json_text(json, i ? ",{\"name\":" : "{\"name\":", rows[i].name);
        write_change(json, "growth", rows[i].change);
        json_put(json, "}");
    }
    json_put(json, "]");
}

static void write_suspect(struct json *json, const struct leak_report *report,
                          const struct leak_suspect *suspect)
{
    bool has_holder = suspect->holder.form != NAME_NONE;
    json_text(json, ",\"name\":", leak_class_text(suspect->class).text);
    json_text(json, ",\"holder\":", suspect->path.holder);
    json_text(json, ",\"field\":", has_holder ? leak_headline(suspect).text : NULL);
    json_text(json, ",\"advice\":", leak_advice(report, suspect).text);
    json_put(json, ",\"moreObjects\":%" PRId64 ",\"steps\":[", suspect->growth_count);
    for (size_t i = 0; i < suspect->path.step_count; i++)
        json_text(json, i ? "," : "", path_step_label(&suspect->path.steps[i]).text);
    json_put(json, "],\"birthplace\":[");
    struct label line;
    for (size_t i = 0; line = leak_birthplace_line(suspect, i), *line.text; i++)
        json_text(json, i ? "," : "", line.text);
    json_put(json, "]");
}

static void write_entry(struct json *json, const struct leak_report *report,
                        struct leak_entry entry)
{
    const struct leak_figures figures = leak_entry_figures(report, entry);
    json_put(json, "{\"areBytes\":%d,\"growth\":%" PRId64 ",\"figures\":[", figures.are_bytes,
             figures.values[figures.count - 1] - figures.values[0]);
    for (size_t i = 0; i < figures.count; i++)
        json_measured(json, i ? "," : "", figures.values[i]);
    struct finding_text text = {0};
    if (entry.finding)
        finding_text_of(report, entry.finding, &text);
    json_text(json, "],\"headline\":", entry.suspect ? NULL : text.headline.text);
    json_put(json, ",\"evidence\":[");
    for (size_t i = 0; i < text.line_count; i++)
        json_text(json, i ? "," : "", text.lines[i].text);
    json_put(json, "]");
    if (entry.suspect)
        write_suspect(json, report, entry.suspect);
    json_put(json, "}");
}

static void write_mention(struct json *json, bool is_first, const char *name, const char *reason,
                          int64_t growth)
{
    json_text(json, is_first ? "{\"field\":" : ",{\"field\":", name);
    json_text(json, ",\"reason\":", reason);
    json_put(json, ",\"growth\":%" PRId64 "}", growth);
}

static void write_mentions(struct json *json, const struct leak_report *report)
{
    size_t count = 0;
    json_put(json, ",\"mentions\":[");
    for (; count < report->mentions.count; count++) {
        const struct leak_suspect *mention = &report->mentions.items[count];
        write_mention(json, count == 0, leak_headline(mention).text, leak_mention_reason(mention),
                      mention->growth_bytes);
    }
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++) {
        const char *reason = part_mention_reason(report, part);
        if (reason)
            write_mention(json, count++ == 0, part_title(part), reason,
                          report->parts[part].after - report->parts[part].before);
    }
    json_put(json, "]");
}

bool html_leaks(struct json *json, const struct html_input *input, struct error *error)
{
    if (input->count < 2) {
        json_put(json, "null");
        return true;
    }
    struct leak_report report;
    if (!leaks_find(input->items, input->count, LEAKS_DEFAULT_MIN_GROWTH, MAX_SUSPECTS, &report,
                    error))
        return false;
    json_text(json, "{\"verdict\":", leak_verdict(&report));
    json_put(json, ",\"hasEvidence\":%d,\"hasPaths\":%d,\"compared\":%zu,\"isMostlyNative\":%d",
             report.evidence != EVIDENCE_NONE, report.evidence == EVIDENCE_PATHS,
             report.compared_count, report.is_mostly_native && !report.findings->count);
    write_split(json, &report);
    write_change(json, "undecided", report.undecided);
    json_text(json, ",\"forecast\":", leak_forecast_text(&report).text);
    write_mentions(json, &report);
    json_put(json, ",\"suspects\":[");
    struct leak_cursor cursor = {.report = &report};
    struct leak_entry entry;
    for (size_t end = json->size + SHARE_OF_SUSPECTS;
         json->size < end && leak_next_entry(&cursor, &entry);) {
        json_put(json, "%s", cursor.number > 1 ? "," : "");
        write_entry(json, &report, entry);
    }
    json_put(json, "],\"leftOut\":%zu}", leak_entry_count(&report) - cursor.number);
    leak_report_free(&report);
    return true;
}
