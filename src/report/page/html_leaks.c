#include <inttypes.h>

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

static void write_suspect(struct json *json, const struct leak_report *report,
                          const struct leak_suspect *suspect)
{
    bool has_holder = suspect->holder.form != NAME_NONE;
    json_text(json, "{\"name\":", leak_class_text(suspect->class).text);
    json_text(json, ",\"holder\":", suspect->path.holder);
    json_text(json, ",\"field\":", has_holder ? leak_headline(suspect).text : NULL);
    json_text(json, ",\"advice\":", leak_advice(report, suspect).text);
    json_put(json, ",\"growth\":%" PRId64 ",\"moreObjects\":%" PRId64 ",\"bytes\":[",
             suspect->growth_bytes, suspect->growth_count);
    for (size_t i = 0; i < report->compared_count; i++)
        json_measured(json, i ? "," : "", suspect->bytes[i]);
    json_put(json, "],\"steps\":[");
    for (size_t i = 0; i < suspect->path.step_count; i++)
        json_text(json, i ? "," : "", path_step_label(&suspect->path.steps[i]).text);
    json_put(json, "],\"birthplace\":[");
    struct label line;
    for (size_t i = 0; line = leak_birthplace_line(suspect, i), *line.text; i++)
        json_text(json, i ? "," : "", line.text);
    json_put(json, "]}");
}

static void write_mentions(struct json *json, const struct leak_list *mentions)
{
    json_put(json, ",\"mentions\":[");
    for (size_t i = 0; i < mentions->count; i++) {
        const struct leak_suspect *mention = &mentions->items[i];
        json_text(json, i ? ",{\"field\":" : "{\"field\":", leak_headline(mention).text);
        json_text(json, ",\"reason\":", leak_mention_reason(mention));
        json_put(json, ",\"growth\":%" PRId64 "}", mention->growth_bytes);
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
             report.compared_count, report.is_mostly_native);
    write_change(json, "process", report.process);
    write_change(json, "objects", report.objects);
    write_change(json, "gcFree", report.gc_free);
    write_change(json, "native", report.native);
    write_change(json, "undecided", report.undecided);
    json_text(json, ",\"forecast\":", leak_forecast_text(&report).text);
    write_mentions(json, &report.mentions);
    json_put(json, ",\"suspects\":[");
    size_t shown = 0;
    for (size_t end = json->size + SHARE_OF_SUSPECTS;
         shown < report.suspects.count && json->size < end; shown++) {
        json_put(json, "%s", shown ? "," : "");
        write_suspect(json, &report, &report.suspects.items[shown]);
    }
    json_put(json, "],\"leftOut\":%zu}", report.suspects.left_out + report.suspects.count - shown);
    leak_report_free(&report);
    return true;
}
