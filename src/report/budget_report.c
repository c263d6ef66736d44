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
    if (budget->kind == BUDGET_LEAKS)
        console_line(out, "%s  %s", verdict,
                     counted((uint64_t)budget->measured, "leak suspect").text);
    else if (budget->kind == BUDGET_COUNT)
        console_line(out, "%s  %s has %s; the budget is %s", verdict, subject,
                     counted((uint64_t)budget->measured, "live object").text,
                     units_count(budget->allowed).text);
    else
        console_line(out, "%s  %s %s %s; the budget is %s", verdict, subject,
                     budget->kind == BUDGET_BYTES ? "takes"
                     : budget->measured < 0       ? "shrank by"
                                                  : "grew by",
                     units_size(budget->measured < 0 ? -budget->measured : budget->measured).text,
                     units_size(budget->allowed).text);
}

bool budgets_print(FILE *out, const struct budget *budgets, size_t count, enum table_format format,
                   bool is_full, struct error *error)
{
    static const struct column columns[] = {
        {"budget", NULL, COLUMN_TEXT},      {"class", NULL, COLUMN_TEXT},
        {"measured", NULL, COLUMN_INTEGER}, {"allowed", NULL, COLUMN_INTEGER},
        {"is_breached", NULL, COLUMN_FLAG}, PATH_COLUMNS,
    };
    if (format == FORMAT_TABLE) {
        for (const struct budget *budget = budgets; budget < budgets + count; budget++) {
            print_verdict(out, budget);
            leak_suspects_print(out, &budget->leaks, 2, is_full);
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
    }
    return table_finish(table, ok, error);
}
