#include "report/leak_report.h"

#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "report/path_report.h"

enum { SHOWN_FIGURES = 6 };

/* The classic leaks, each known by a step of its path. */
static const struct {
    const char *field, *class; /* either may be NULL */
    const char *advice;
} signs[] = {
    {"<loader>", NULL, "An instance keeps its AssemblyLoadContext from unloading: let go of it."},
    {NULL, "System.Threading.TimerCallback", "A running timer keeps its target: dispose of it."},
    {"m_continuationObject", NULL,
     "These wait for a task that has not completed: complete or cancel it."},
    {"_invocationList", NULL, "An event keeps its subscribers: remove their handlers."},
    {"delegates", "System.Delegate[]", "An event keeps its subscribers: remove their handlers."},
    {"<dependent>", NULL, "A ConditionalWeakTable's value lives as long as its key does."},
};

static const char *advice_for(const struct path *path)
{
    for (size_t i = path->step_count; i-- > 0;) {
        const struct path_step *step = &path->steps[i];
        for (size_t sign = 0; sign < COUNT_OF(signs); sign++) {
            const char *field = signs[sign].field, *class = signs[sign].class;
            if ((!field || (step->field && strcmp(step->field, field) == 0)) &&
                (!class || (step->class && strcmp(step->class, class) == 0)))
                return signs[sign].advice;
        }
    }
    return NULL;
}

static void print_trend(FILE *out, const struct leak_suspect *suspect, size_t count, int indent)
{
    size_t shown = count < SHOWN_FIGURES ? count : SHOWN_FIGURES;
    fprintf(out, "%*s", indent, "");
    for (size_t i = 0; i < shown; i++)
        fprintf(out, "%s%s", i ? ", then " : "",
                units_size(suspect->bytes[shown > 1 ? i * (count - 1) / (shown - 1) : 0]).text);
    putc('\n', out);
}

void leak_suspects_print(FILE *out, const struct leak_report *report, int indent)
{
    for (size_t i = 0; i < report->suspect_count; i++) {
        const struct leak_suspect *suspect = &report->suspects[i];
        console_heading(out, "%*s%zu. %s %s: +%s", indent, "", i + 1,
                        suspect->path.holder ? suspect->path.holder : suspect->class,
                        leak_verdict(report), units_size(suspect->growth_bytes).text);
        print_trend(out, suspect, report->compared_count, indent + 3);
        if (suspect->growth_count > 0)
            console_line(out, "%*s%s more of %s", indent + 3, "",
                         units_count(suspect->growth_count).text, suspect->class);
        if (suspect->field)
            console_line(out, "%*sin the field %s", indent + 3, "", suspect->field);
        if (suspect->path.holder)
            path_print(out, &suspect->path, indent + 3, false);
        if (advice_for(&suspect->path))
            console_line(out, "%*s%s", indent + 3, "", advice_for(&suspect->path));
        putc('\n', out);
    }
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
    add_change(table, "objects", &report->objects);
    add_change(table, "GC free space", &report->gc_free);
    add_change(table, "native memory", &report->native);
    table_totals(table);
    add_change(table, "working set", &report->process);
    return table_end(table, error);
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
    if (report->is_mostly_native)
        remark(out, text);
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
    if (report->evidence == EVIDENCE_NONE)
        remark(out, "these snapshots cannot tell growth from garbage, so they name no suspect; "
                    "take them with --full or --gc");
    if (report->evidence == EVIDENCE_CLASSES && report->suspect_count)
        remark(out, "these are censuses; to see what holds the objects, collect with --full");
    if (report->compared_count == 2 && report->suspect_count)
        remark(out, "two snapshots cannot tell a leak from a cache that filled once; take a third");
}

static bool print_for_people(FILE *out, const struct leak_report *report, int64_t span_ns,
                             struct error *error)
{
    fprintf(out, "Compared %zu snapshots over %s.\n\n", report->compared_count,
            units_duration(span_ns).text);
    if (!print_split(out, report, error))
        return false;
    putc('\n', out);
    remark_on_native(out, report);
    if (report->is_mostly_native)
        putc('\n', out);
    leak_suspects_print(out, report, 0);
    if (report->left_out)
        console_line(out, "%s left out; --top 0 shows all.",
                     counted(report->left_out, "smaller suspect").text);
    if (report->suspect_count == 0 && report->evidence != EVIDENCE_NONE)
        console_line(out, "No leak suspects.");
    remark_on_evidence(out, report);
    return console_flush(out, error);
}

bool leak_report_print(FILE *out, const struct leak_report *report, int64_t span_ns,
                       enum table_format format, struct error *error)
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
    };
    if (format == FORMAT_TABLE)
        return print_for_people(out, report, span_ns, error);
    remark_on_native(NULL, report);
    remark_on_evidence(NULL, report);
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    size_t last = report->compared_count - 1;
    bool ok = true;
    for (size_t i = 0; ok && i < report->suspect_count; i++) {
        const struct leak_suspect *suspect = &report->suspects[i];
        table_text(table, leak_verdict(report));
        table_text(table, suspect->class);
        table_text(table, suspect->field);
        table_integer(table, suspect->bytes[0]);
        table_integer(table, suspect->bytes[last]);
        table_integer(table, suspect->growth_bytes);
        table_integer(table, suspect->counts[0]);
        table_integer(table, suspect->counts[last]);
        table_integer(table, suspect->growth_count);
        ok = path_cells(table, &suspect->path, error);
    }
    return table_finish(table, ok, error);
}
