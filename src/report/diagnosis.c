#include "report/diagnosis.h"

#include "analysis/leak_order.h"
#include "base/console.h"
#include "report/leak_report.h"
#include "report/leak_words.h"
#include "report/path_report.h"
#include "report/provenance.h"
#include "report/retained_report.h"
#include "report/summary.h"

#define SHORT_SPAN_NS INT64_C(30000000000)

enum { SHOWN_SUSPECTS = 3, SHOWN_MENTIONS = 2, BIGGEST_ROWS = 4 };

enum { WARM_UP_PART = 10 }; /* the first tenth of a series is left out */

size_t diagnosis_warm_up_count(const int64_t *unix_ns, size_t count)
{
    int64_t span = unix_ns[count - 1] - unix_ns[0];
    size_t first = 0;
    while (count - first > FEWEST_AFTER_WARM_UP &&
           unix_ns[first] - unix_ns[0] < span / WARM_UP_PART)
        first++;
    return first;
}

static bool print_title(FILE *out, const struct diagnosis *diagnosis, struct error *error)
{
    const struct leak_input *first = diagnosis->inputs;
    struct provenance provenance;
    if (!provenance_load(first->store, first->snapshot->recording_id, &provenance, error))
        return false;
    struct label warm_up = {""};
    if (diagnosis->warm_up_count)
        warm_up = label_of(", and %zu more left out as a warm-up", diagnosis->warm_up_count);
    if (diagnosis->watched_ns == UNMEASURED && diagnosis->input_count == 1)
        console_line(out, "This is one snapshot of %s.", provenance_process(&provenance).text);
    else
        console_line(out, "Watched %s for %s: %s%s.", provenance_process(&provenance).text,
                     units_duration(diagnosis->watched_ns).text,
                     counted(diagnosis->input_count, "snapshot").text, warm_up.text);
    return true;
}

static void print_changes(FILE *out, const struct leak_report *report)
{
    bool knows_reach = report->reachable.before != UNMEASURED;
    const struct memory_change *objects = knows_reach ? &report->reachable : &report->objects;
    fprintf(out, "%s went from %s to %s", knows_reach ? "Reachable objects" : "Objects and garbage",
            units_size(objects->before).text, units_size(objects->after).text);
    if (report->process.before != UNMEASURED)
        fprintf(out, ", the working set from %s to %s", units_size(report->process.before).text,
                units_size(report->process.after).text);
    fputs(".\n", out);
    /* Objects can fill pages that were resident already, so the two do not rule each other out. */
    int64_t growth = report->process.after - report->process.before;
    if (report->is_mostly_native && !report->findings->count &&
        report->suspects.growth_bytes < growth / 2)
        console_paragraph(out, "Most of that growth is outside the GC's heap, in compiled code, "
                               "stacks or native libraries.");
    putc('\n', out);
}

static void print_suspects(FILE *out, const struct leak_report *report, const struct snapshot *last)
{
    struct label forecast = leak_forecast_text(report);
    leak_entries_print(out, report, false, false);
    if (leak_entries_left_out(report))
        console_line(out, "Not shown: %s.",
                     counted(leak_entries_left_out(report), "smaller suspect").text);
    leak_part_mentions_print(out, report);
    if (*forecast.text)
        console_line(out, "%s", forecast.text);
    else if (report->compared_count > 2 && last->memory_limit_bytes == UNMEASURED &&
             last->gc_limit_bytes == UNMEASURED)
        console_line(out, "No memory limit is known, so there is no forecast.");
    if (report->compared_count == 2 || report->span_ns < SHORT_SPAN_NS)
        console_paragraph(out, "So short a series cannot tell a leak from a cache that is still "
                               "filling.");
}

static bool print_biggest(FILE *out, const struct leak_input *input, struct error *error)
{
    console_heading(out, "What is biggest:");
    if (!input->snapshot->is_full)
        return summary_print(out, input->store, input->snapshot,
                             &(struct summary_options){.top = BIGGEST_ROWS}, error);
    struct retained_options options = {.top = BIGGEST_ROWS, .children = 1, .depth = 2};
    struct heap *heap;
    bool ok = heap_open(input->store, input->snapshot, HEAP_ALL, &heap, error) &&
              retained_print_objects(out, heap, &options, error);
    heap_close(heap);
    return ok;
}

static void print_no_suspect(FILE *out, const struct leak_report *report)
{
    if (report->evidence == EVIDENCE_NONE) {
        console_heading(out, "These snapshots cannot tell growth from garbage.");
        return;
    }
    console_heading(out, "Nothing on the managed heap kept growing.");
    for (size_t i = 0; i < report->mentions.count && i < SHOWN_MENTIONS; i++) {
        const struct leak_suspect *mention = &report->mentions.items[i];
        if (mention->growth_bytes >= LEAKS_DEFAULT_MIN_GROWTH)
            console_line(out, "  +%s in %s: %s", units_size(mention->growth_bytes).text,
                         leak_headline(mention).text, leak_mention_reason(mention));
    }
    leak_part_mentions_print(out, report);
    console_paragraph(out, "A slow leak may need a longer --duration, or the load that causes it.");
}

static const struct leak_input *last_compared(const struct diagnosis *diagnosis,
                                              const struct leak_report *report)
{
    size_t count = report->compared_count;
    return &diagnosis->inputs[count ? report->compared[count - 1] : 0];
}

bool diagnosis_print_verdict(FILE *out, const struct diagnosis *diagnosis,
                             const struct leak_report *report, struct error *error)
{
    if (!print_title(out, diagnosis, error))
        return false;
    if (diagnosis->input_count == 1) {
        console_line(out, "One snapshot cannot show growth; that needs %s.",
                     diagnosis->watched_ns == UNMEASURED ? "a series, as `heapdb diagnose` takes"
                                                         : "a longer watch");
        return true;
    }
    struct leak_report shown = *report;
    shown.top = SHOWN_SUSPECTS;
    print_changes(out, &shown);
    if (leak_entry_count(&shown))
        print_suspects(out, &shown, last_compared(diagnosis, report)->snapshot);
    else
        print_no_suspect(out, &shown);
    if (report->lacks_roots)
        console_paragraph(out, "Without a collection some roots are unknown here, so a leak that "
                               "only those hold could go unseen.");
    return true;
}

bool diagnosis_print(FILE *out, const struct diagnosis *diagnosis, struct error *error)
{
    struct leak_report report = {0};
    bool ok = (diagnosis->input_count == 1 ||
               leaks_find(diagnosis->inputs, diagnosis->input_count, LEAKS_DEFAULT_MIN_GROWTH,
                          SHOWN_SUSPECTS, &report, error)) &&
              diagnosis_print_verdict(out, diagnosis, &report, error);
    if (ok && !leak_entry_count(&report)) {
        putc('\n', out);
        ok = print_biggest(out, last_compared(diagnosis, &report), error);
        putc('\n', out);
    }
    leak_report_free(&report);
    return ok && console_flush(out, error);
}
