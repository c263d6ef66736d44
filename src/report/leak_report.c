#include "report/leak_report.h"

#include <stdlib.h>

#include "analysis/leak_order.h"
#include "base/array.h"
#include "base/console.h"
#include "report/async_report.h"
#include "report/birthplace_words.h"
#include "report/finding_words.h"
#include "report/leak_advice.h"
#include "report/leak_keys.h"
#include "report/leak_words.h"
#include "report/path_report.h"
#include "report/plain_names.h"

enum { SHOWN_FIGURES = 6, ENTRY_INDENT = 3 };

static void print_figures(FILE *out, const struct leak_report *report, struct leak_entry entry,
                          int indent)
{
    const struct leak_figures figures = leak_entry_figures(report, entry);
    struct units_text (*spell)(int64_t) = figures.are_bytes ? units_size : units_count;
    size_t count = figures.count;
    int64_t hourly = figures.bytes_per_hour;
    size_t shown = count < SHOWN_FIGURES ? count : SHOWN_FIGURES;
    bool is_fast = hourly >= INT64_C(60) << 20;
    fprintf(out, "%*s", indent, "");
    for (size_t i = 0; i < shown; i++)
        fprintf(out, "%s%s", i ? ", " : "",
                spell(figures.values[shown > 1 ? i * (count - 1) / (shown - 1) : 0]).text);
    if (shown < count)
        fprintf(out, " (%zu of the %zu figures)", shown, count);
    if (hourly != UNMEASURED)
        fprintf(out, "; +%s %s", units_size(is_fast ? hourly / 60 : hourly).text,
                is_fast ? "a minute" : "an hour");
    putc('\n', out);
}

/* ", 12,000 more Shop.Order" */
static struct label cargo_text(const struct leak_suspect *suspect)
{
    struct label label;
    struct label class = leak_class_text(suspect->class);
    if (suspect->growth_count > 0 && !suspect->are_longer)
        snprintf(label.text, sizeof label.text, ", %s more %.900s",
                 units_count(suspect->growth_count).text, class.text);
    else
        snprintf(label.text, sizeof label.text, ", in longer %.900s", class.text);
    return label;
}

static void print_lines(FILE *out, const struct finding_text *text, int indent)
{
    for (size_t i = 0; i < text->line_count; i++)
        console_line(out, "%*s%s", indent, "", text->lines[i].text);
}

static void print_finding(FILE *out, const struct leak_report *report, struct leak_entry entry,
                          size_t number)
{
    struct finding_text text;
    finding_text_of(report, entry.finding, &text);
    console_heading(out, "%zu. %s", number, text.headline.text);
    print_figures(out, report, entry, ENTRY_INDENT);
    print_lines(out, &text, ENTRY_INDENT);
    putc('\n', out);
}

static void print_suspect(FILE *out, const struct leak_report *report, struct leak_entry entry,
                          size_t number, int indent, bool has_full_paths, bool shows_keys)
{
    const struct leak_suspect *suspect = entry.suspect;
    console_heading(out, "%*s%zu. %s %s: +%s%s", indent, "", number, leak_headline(suspect).text,
                    leak_verdict(report), units_size(leak_entry_growth(entry)).text,
                    cargo_text(suspect).text);
    indent += ENTRY_INDENT;
    print_figures(out, report, entry, indent);
    if (suspect->path.holder)
        path_print(out, &suspect->path, indent, has_full_paths);
    leak_calls_print(out, &suspect->calls, indent);
    struct label birthplace;
    for (size_t i = 0; birthplace = leak_birthplace_line(suspect, i), *birthplace.text; i++)
        console_line(out, "%*s%s", indent, "", birthplace.text);
    if (shows_keys)
        leak_keys_print(out, &suspect->keys, indent);
    if (suspect->is_chain)
        console_line(out, "%*sThey form a chain: each holds the next%s%s.", indent, "",
                     *suspect->chain_field.text ? " as its " : "",
                     plain_field(suspect->chain_field.text).text);
    if (suspect->also.form != NAME_NONE)
        console_line(out, "%*sThey are also held by %s; both must let go.", indent, "",
                     plain_holder(&suspect->also).text);
    if (entry.finding) {
        struct finding_text text;
        finding_text_of(report, entry.finding, &text);
        print_lines(out, &text, indent);
    }
    struct label advice = leak_advice(report, suspect);
    if (*advice.text)
        console_line(out, "%*s%s", indent, "", advice.text);
    putc('\n', out);
}

void leak_suspects_print(FILE *out, const struct leak_report *report, int indent,
                         bool has_full_paths, bool shows_keys)
{
    for (size_t i = 0; i < report->suspects.count; i++)
        print_suspect(out, report, (struct leak_entry){&report->suspects.items[i], NULL}, i + 1,
                      indent, has_full_paths, shows_keys);
}

void leak_entry_print(FILE *out, const struct leak_report *report, struct leak_entry entry,
                      size_t number, bool has_full_paths, bool shows_keys)
{
    if (entry.suspect)
        print_suspect(out, report, entry, number, 0, has_full_paths, shows_keys);
    else
        print_finding(out, report, entry, number);
}

void leak_entries_print(FILE *out, const struct leak_report *report, bool has_full_paths,
                        bool shows_keys)
{
    struct leak_cursor cursor = {.report = report};
    for (struct leak_entry entry; leak_next_entry(&cursor, &entry);)
        leak_entry_print(out, report, entry, cursor.number, has_full_paths, shows_keys);
}

void leak_part_mentions_print(FILE *out, const struct leak_report *report)
{
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++) {
        const struct memory_change *change = &report->parts[part];
        const char *reason = part_mention_reason(report, part);
        if (reason)
            console_line(out, "No finding: +%s in %s, %s.",
                         units_size(change->after - change->before).text, part_title(part), reason);
    }
}

static void print_mentions(FILE *out, const struct leak_report *report)
{
    const struct leak_list *mentions = &report->mentions;
    int64_t rest = mentions->growth_bytes;
    for (size_t i = 0; i < mentions->count; i++) {
        const struct leak_suspect *mention = &mentions->items[i];
        console_line(out, "  +%s in %s: %s", units_size(mention->growth_bytes).text,
                     leak_headline(mention).text, leak_mention_reason(mention));
        rest -= mention->growth_bytes;
    }
    if (mentions->left_out)
        console_line(out, "  +%s in %s; `heapdb diff --retained` lists all", units_size(rest).text,
                     counted(mentions->left_out, "more holder").text);
    int64_t lost = mentions->growth_bytes - (report->reachable.after - report->reachable.before);
    if (report->always_rose && !leak_entry_count(report) && lost > 0)
        console_line(out, "  -%s in holders that shrank", units_size(lost).text);
}

static void print_conclusion(FILE *out, const struct leak_report *report)
{
    struct label forecast = leak_forecast_text(report);
    if (leak_entries_left_out(report))
        console_line(out, "%s left out; --top 0 shows all.",
                     counted(leak_entries_left_out(report), "smaller suspect").text);
    if (*forecast.text)
        console_line(out, "%s", forecast.text);
    if (leak_entry_count(report)) {
        if (report->mentions.count)
            console_line(out, "These grew too, and are no suspects:");
    } else if (report->always_rose)
        console_line(out, "No leak suspects, but what is reachable rose in every snapshot, by %s:",
                     units_size(report->reachable.after - report->reachable.before).text);
    else if (report->evidence != EVIDENCE_NONE)
        console_line(out, "No leak suspects%s%s",
                     report->lacks_roots ? " under the known roots" : "",
                     report->mentions.count ? ". These grew:" : ".");
    print_mentions(out, report);
    leak_part_mentions_print(out, report);
}

static void add_change(struct table *table, const char *part, const struct memory_change *change)
{
    table_text(table, part);
    table_measured(table, change->before);
    table_measured(table, change->after);
    if (change->before == UNMEASURED)
        table_null(table);
    else
        table_integer(table, change->after - change->before);
}

static bool print_split(FILE *out, const struct leak_report *report, struct error *error)
{
    static const struct column columns[] = {
        {NULL, "Memory", COLUMN_TEXT},
        {NULL, "First", COLUMN_BYTES},
        {NULL, "Last", COLUMN_BYTES},
        {NULL, "Change", COLUMN_BYTES_DELTA},
    };
    struct table *table = table_begin(out, FORMAT_TABLE, columns, COUNT_OF(columns));
    struct split_row rows[SPLIT_MAX_ROWS];
    for (size_t i = 0, count = leak_split_rows(report, rows); i < count; i++)
        add_change(table, rows[i].name, &rows[i].change);
    table_totals(table);
    add_change(table, "working set", &report->process);
    if (!table_end(table, error))
        return false;
    int64_t first = report->objects.before + report->gc_free.before + report->native.before;
    int64_t last = report->objects.after + report->gc_free.after + report->native.after;
    if (!report->has_parts && report->native.before != UNMEASURED &&
        report->gc_free.before != UNMEASURED &&
        (first != report->process.before || last != report->process.after))
        console_line(out, "The parts add up to more, as not every page of the heap is resident.");
    return true;
}

/* For people among the results, and beside rows on stderr. */
static void remark(FILE *out, const char *text)
{
    if (out)
        console_line(out, "%c%s.", text[0] - 'a' + 'A', text + 1);
    else
        console_note("%s", text);
}

static void remark_on_native(FILE *out, const struct leak_report *report)
{
    char text[256];
    snprintf(text, sizeof text,
             "the managed heap does not explain the growth: the process grew by %s, most of it "
             "outside the GC's heap",
             units_size(report->process.after - report->process.before).text);
    if (report->is_mostly_native && (!out || !report->findings->count))
        remark(out, text);
}

static void note_findings(const struct leak_report *report)
{
    for (size_t i = 0; i < report->findings->count; i++) {
        struct finding_text text;
        finding_text_of(report, &report->findings->items[i], &text);
        console_note("only the table format explains this: %s", text.headline.text);
    }
}

static void remark_on_evidence(FILE *out, const struct leak_report *report)
{
    int64_t undecided = report->undecided.after - report->undecided.before;
    char text[256];
    snprintf(text, sizeof text,
             "another +%s is garbage, or held by a stack or handle; to tell which, collect with "
             "--next-gc or --full --gc",
             units_size(undecided).text);
    if (undecided >= LEAKS_DEFAULT_MIN_GROWTH)
        remark(out, text);
    else if (report->lacks_roots && out)
        remark(out, "some roots are missing, so a leak under a stack or handle could go unseen; "
                    "--next-gc and --full --gc give all");
    if (report->evidence == EVIDENCE_NONE)
        remark(out,
               "these snapshots cannot tell growth from garbage, so they name no managed suspect; "
               "take them with --full or --gc");
    if (report->evidence == EVIDENCE_CLASSES && report->suspects.count)
        remark(out, "these are censuses; to see what holds the objects, collect with --full");
    if (out && report->evidence == EVIDENCE_PATHS && report->suspects.count &&
        !report->suspects.items[0].birthplace.is_sampled)
        remark(out,
               "to see which line allocates them, use `heapdb diagnose`, or record with --alloc");
    if (report->compared_count == 2 && leak_entry_count(report))
        remark(out, "two snapshots cannot tell a leak from a cache that filled once; take a third");
}

void leak_remarks_print(FILE *out, const struct leak_report *report)
{
    remark_on_native(out, report);
    print_conclusion(out, report);
    remark_on_evidence(out, report);
}

static bool print_for_people(FILE *out, const struct leak_report *report,
                             const struct leak_report_options *options, struct error *error)
{
    console_line(out, "Compared %zu snapshots over %s, %s.", report->compared_count,
                 units_duration(report->span_ns).text, options->range);
    putc('\n', out);
    if (!print_split(out, report, error))
        return false;
    putc('\n', out);
    remark_on_native(out, report);
    if (report->is_mostly_native && !report->findings->count)
        putc('\n', out);
    leak_entries_print(out, report, options->has_full_paths, true);
    print_conclusion(out, report);
    remark_on_evidence(out, report);
    return console_flush(out, error);
}

static void add_label(struct table *table, struct label label)
{
    table_text(table, *label.text ? label.text : NULL);
}

static bool add_row(struct table *table, const struct leak_report *report,
                    const struct leak_suspect *suspect, struct error *error)
{
    size_t last = report->compared_count - 1;
    char *path = suspect->path.holder ? path_text(&suspect->path) : NULL;
    if (suspect->path.holder && !path)
        return error_no_memory(error);
    table_text(table, leak_verdict(report));
    table_text(table, suspect->class);
    add_label(table, holder_name_field(&suspect->holder));
    table_integer(table, suspect->bytes[0]);
    table_integer(table, suspect->bytes[last]);
    table_integer(table, suspect->growth_bytes);
    table_integer(table, suspect->counts[0]);
    table_integer(table, suspect->counts[last]);
    table_integer(table, suspect->growth_count);
    add_label(table, holder_name_text(&suspect->holder));
    table_text(table, suspect->path.root_kind);
    table_text(table, suspect->path.root_name);
    table_text(table, path);
    add_label(table, holder_name_field(&suspect->via));
    table_measured(table, suspect->bytes_per_hour);
    table_integer(table, suspect->is_conservative);
    birthplace_cells(table, &suspect->birthplace);
    table_text(table, !suspect->birthplace.samples ? NULL
                      : suspect->birthplace_class  ? suspect->birthplace_class
                                                   : suspect->class);
    free(path);
    return true;
}

bool leak_report_print(FILE *out, const struct leak_report *report,
                       const struct leak_report_options *options, struct error *error)
{
    static const struct column columns[] = {
        {"verdict", NULL, COLUMN_TEXT},
        {"class", NULL, COLUMN_TEXT},
        {"field", NULL, COLUMN_TEXT},
        {"bytes_before", NULL, COLUMN_BYTES},
        {"bytes_after", NULL, COLUMN_BYTES},
        {"bytes_delta", NULL, COLUMN_BYTES_DELTA},
        {"count_before", NULL, COLUMN_COUNT},
        {"count_after", NULL, COLUMN_COUNT},
        {"count_delta", NULL, COLUMN_COUNT_DELTA},
        PATH_COLUMNS,
        {"via", NULL, COLUMN_TEXT},
        {"bytes_per_hour", NULL, COLUMN_BYTES},
        {"is_conservative", NULL, COLUMN_FLAG},
        BIRTHPLACE_COLUMNS,
        {"sampled_class", NULL, COLUMN_TEXT},
    };
    if (options->format == FORMAT_TABLE)
        return print_for_people(out, report, options, error);
    remark_on_native(NULL, report);
    note_findings(report);
    remark_on_evidence(NULL, report);
    struct table *table = table_begin(out, options->format, columns, COUNT_OF(columns));
    bool ok = true;
    for (size_t i = 0; ok && i < report->suspects.count; i++)
        ok = add_row(table, report, &report->suspects.items[i], error);
    return table_finish(table, ok, error);
}
