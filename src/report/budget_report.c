#include "report/budget_report.h"

#include "base/array.h"
#include "base/console.h"
#include "report/leak_report.h"
#include "report/path_report.h"

const char *budget_option_name(enum budget_kind kind)
{
    static const char *const names[] = {
        [BUDGET_COUNT] = "max-count",
        [BUDGET_BYTES] = "max-bytes",
        [BUDGET_GROWTH] = "max-growth",
        [BUDGET_LEAKS] = "no-leaks",
    };
    return names[kind];
}

static const struct path *first_path(const struct budget *budget)
{
    if (budget->paths.count)
        return &budget->paths.groups[0].path;
    bool has_path = budget->leaks.suspects.count && budget->leaks.evidence == EVIDENCE_PATHS;
    return has_path ? &budget->leaks.suspects.items[0].path : NULL;
}

static void print_verdict(FILE *out, const struct budget *budget)
{
    const char *verdict = budget->is_breached ? "BREACH" : "ok    ";
    const char *subject = budget->glob ? budget->glob : "the heap";
    bool has_shrunk = budget->measured < 0;
    const char *bound = !budget->is_upper_bound ? "" : has_shrunk ? "at least " : "at most ";
    const char *garbage = budget->is_upper_bound ? ", garbage included" : "";
    if (budget->kind == BUDGET_LEAKS && budget->leaks.suspects.conservative_count)
        console_line(out, "%s  %s, not counting %zu more that only conservative roots reach",
                     verdict, counted((uint64_t)budget->measured, "leak suspect").text,
                     budget->leaks.suspects.conservative_count);
    else if (budget->kind == BUDGET_LEAKS)
        console_line(out, "%s  %s", verdict,
                     counted((uint64_t)budget->measured, "leak suspect").text);
    else if (budget->kind == BUDGET_COUNT)
        console_line(out, "%s  %s has %s%s%s; the budget is %s", verdict, subject, bound,
                     counted((uint64_t)budget->measured, *bound ? "object" : "live object").text,
                     garbage, units_count(budget->allowed).text);
    else
        console_line(out, "%s  %s %s %s%s%s; the budget is %s", verdict, subject,
                     budget->kind == BUDGET_BYTES ? "takes"
                     : has_shrunk                 ? "shrank by"
                                                  : "grew by",
                     bound, units_size(has_shrunk ? -budget->measured : budget->measured).text,
                     garbage, units_size(budget->allowed).text);
}

/* Only where it would have changed the verdict. */
static void print_uncounted(FILE *out, const struct budget *budget)
{
    if (budget->is_breached || budget->measured + budget->uncounted <= budget->allowed)
        return;
    console_line(out, "  Not counted: %s that only stack words reach, which may be stale.",
                 budget->kind == BUDGET_COUNT ? counted((uint64_t)budget->uncounted, "object").text
                                              : units_size(budget->uncounted).text);
}

bool budgets_print(FILE *out, const struct budget *budgets, size_t count, enum table_format format,
                   bool is_full, struct error *error)
{
    static const struct column columns[] = {
        {"budget", NULL, COLUMN_TEXT},         {"class", NULL, COLUMN_TEXT},
        {"measured", NULL, COLUMN_INTEGER},    {"allowed", NULL, COLUMN_INTEGER},
        {"is_breached", NULL, COLUMN_FLAG},    PATH_COLUMNS,
        {"is_upper_bound", NULL, COLUMN_FLAG}, {"uncounted", NULL, COLUMN_INTEGER},
    };
    if (format == FORMAT_TABLE) {
        for (const struct budget *budget = budgets; budget < budgets + count; budget++) {
            print_verdict(out, budget);
            print_uncounted(out, budget);
            /* No keys, as this goes to the log of a build. */
            leak_suspects_print(out, &budget->leaks, 2, is_full, false);
            path_groups_print(out, &budget->paths, 2, is_full);
            if (budget->is_breached && !first_path(budget))
                console_line(out, "  To see what holds the objects, take full snapshots.");
        }
        return console_flush(out, error);
    }
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    bool ok = true;
    for (const struct budget *budget = budgets; ok && budget < budgets + count; budget++) {
        table_text(table, budget_option_name(budget->kind));
        table_text(table, budget->glob);
        table_integer(table, budget->measured);
        table_integer(table, budget->allowed);
        table_integer(table, budget->is_breached);
        ok = path_cells(table, first_path(budget), error);
        table_integer(table, budget->is_upper_bound);
        table_integer(table, budget->uncounted);
    }
    return table_finish(table, ok, error);
}
