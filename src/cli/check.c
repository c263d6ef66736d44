#include <string.h>

#include "analysis/reach.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/class_choice.h"
#include "cli/leak_inputs.h"
#include "report/budget_report.h"

static bool parse_limit(const char *text, struct budget *budget, struct error *error)
{
    size_t size = strlen(text);
    char number[32];
    budget->is_percent =
        budget->kind == BUDGET_GROWTH && size > 1 && size < sizeof number && text[size - 1] == '%';
    if (budget->is_percent) {
        snprintf(number, sizeof number, "%.*s", (int)size - 1, text);
        return units_parse_count(number, &budget->limit, error);
    }
    return budget->kind == BUDGET_COUNT ? units_parse_count(text, &budget->limit, error)
                                        : units_parse_size(text, &budget->limit, error);
}

/* GLOB=LIMIT, or LIMIT for the whole heap. */
static bool parse_budget(const char *text, struct budget *budget, struct error *error)
{
    const char *equals = strrchr(text, '=');
    if (equals == text || !parse_limit(equals ? equals + 1 : text, budget, error))
        return error_usage(error, "--%s takes a budget like '%s', not '%s'",
                           budget_option_name(budget->kind),
                           budget->kind == BUDGET_COUNT ? "Shop.Order=0" : "Shop.*=10MB", text);
    budget->glob = equals ? strndup(text, (size_t)(equals - text)) : NULL;
    return budget->glob || !equals || error_no_memory(error);
}

static bool parse_budgets(const struct arguments *arguments, struct budget *budgets, size_t *count,
                          struct error *error)
{
    for (enum budget_kind kind = BUDGET_COUNT; kind < BUDGET_LEAKS; kind++) {
        const char *text;
        for (size_t i = 0; (text = option_text_at(arguments, budget_option_name(kind), i)); i++) {
            budgets[*count].kind = kind;
            if (!parse_budget(text, &budgets[(*count)++], error))
                return false;
        }
    }
    if (option_given(arguments, "no-leaks"))
        budgets[(*count)++] = (struct budget){
            .kind = BUDGET_LEAKS,
            .limit = option_number(arguments, "min-growth", LEAKS_DEFAULT_MIN_GROWTH)};
    return *count > 0 || error_usage(error, "there is nothing to check; give --max-count, "
                                            "--max-bytes, --max-growth or --no-leaks");
}

/* Drops the snapshots that may hold garbage, if two others remain. One that the user named stays,
 * to be refused. */
static size_t prefer_trusted(const struct arguments *arguments, struct leak_input *inputs,
                             size_t count)
{
    size_t trusted = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        trusted += reach_can_tell(inputs[i].snapshot);
    if (trusted < 2)
        return count;
    for (size_t i = 0; i < count; i++)
        if (reach_can_tell(inputs[i].snapshot) || (i == 0 && option_given(arguments, "from")) ||
            (i + 1 == count && option_given(arguments, "to")))
            inputs[kept++] = inputs[i];
    return kept;
}

/* The snapshot that `record` takes by itself as the program ends must not displace the program's
 * own last one, or one after a collection. */
static bool skips_exit(const struct arguments *arguments, const struct leak_input *inputs,
                       size_t count)
{
    bool needs_two = option_given(arguments, "max-growth") || option_given(arguments, "no-leaks");
    if (count < (needs_two ? 3 : 2) || option_given(arguments, "to"))
        return false;
    const struct snapshot *last = inputs[count - 1].snapshot,
                          *previous = inputs[count - 2].snapshot;
    return strcmp(last->trigger, "exit") == 0 && !reach_is_collected(last) &&
           (strcmp(previous->trigger, "program") == 0 || reach_is_collected(previous));
}

static bool judge(const struct arguments *arguments, struct budget *budgets, size_t count,
                  struct error *error)
{
    struct series series;
    struct leak_input *inputs;
    /* To leave one out would pass the budget on the word of another. */
    if (!select_leak_inputs(arguments, true, &series, &inputs, error))
        return false;
    size_t candidates = series.count - skips_exit(arguments, inputs, series.count);
    struct budget_scope scope = {.inputs = inputs,
                                 .count = prefer_trusted(arguments, inputs, candidates),
                                 .allows_missing = option_given(arguments, "allow-missing"),
                                 .starts_warm = option_given(arguments, "from")};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = choose_classes(budgets[i].glob, series.stores, series.store_count, CHOOSE_ONE,
                            &budgets[i].classes, error) &&
             budget_judge(&budgets[i], &scope, error);
    if (ok && scope.count < series.count)
        console_note("judging @%lld to @%lld, without the %zu of %zu snapshots that may hold "
                     "garbage%s",
                     (long long)inputs[0].snapshot->snapshot_id,
                     (long long)inputs[scope.count - 1].snapshot->snapshot_id,
                     series.count - scope.count, series.count,
                     candidates < series.count ? " or came at the exit" : "");
    free(inputs);
    series_close(&series);
    return ok;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct budget *budgets = calloc(arguments->option_count + 1, sizeof *budgets);
    if (!budgets)
        return error_no_memory(error);
    size_t count = 0, breaches = 0;
    bool ok = parse_budgets(arguments, budgets, &count, error) &&
              judge(arguments, budgets, count, error) &&
              budgets_print(stdout, budgets, count, option_format(arguments),
                            option_given(arguments, "full-paths"), error);
    for (size_t i = 0; i < count; i++) {
        breaches += budgets[i].is_breached;
        budget_free(&budgets[i]);
    }
    free(budgets);
    if (ok && breaches)
        error_format(error, EXIT_BREACH, "budgets breached: %zu of %zu", breaches, count);
    return ok && !breaches;
}

static const struct option_spec options[] = {
    {.name = "max-count",
     .type = OPTION_TEXT,
     .value_name = "[GLOB=]N",
     .help = "most live objects of these classes in the last snapshot"},
    {.name = "max-bytes",
     .type = OPTION_TEXT,
     .value_name = "[GLOB=]SIZE",
     .help = "most bytes that they take there"},
    {.name = "max-growth",
     .type = OPTION_TEXT,
     .value_name = "[GLOB=]SIZE",
     .help = "most bytes, or percent, that they gain from the first snapshot to the last"},
    {.name = "no-leaks", .type = OPTION_FLAG, .help = "allow no leak suspect"},
    OPTION_SPEC_MIN_GROWTH,
    {.name = "allow-missing",
     .type = OPTION_FLAG,
     .help = "let a GLOB match no class that the file knows"},
    OPTION_SPECS_OF_A_RANGE,
    OPTION_SPEC_FULL_PATHS,
    OPTION_SPEC_FORMAT,
    {0},
};

const struct command check_command = {
    .name = "check",
    .group = GROUP_EXPLAIN,
    .summary = "hold a heap to budgets, as a gate in CI",
    .usage = "FILE... BUDGET... [OPTION]...",
    .description =
        "Exits with 3 when a budget is breached, and prints the root path that explains\n"
        "it. Budgets may be repeated; one without a GLOB is for the whole heap.\n"
        "\n"
        "In a full snapshot with all roots, only what precise roots reach counts. A\n"
        "snapshot that may hold garbage passes if its budgets hold with that counted.\n"
        "\n"
        "It never fails on garbage: it exits with 1 when garbage leaves the answer open,\n"
        "when there are too few snapshots, or when a GLOB matches no known class. A GLOB\n"
        "may be a short name, such as Order or List<int>, if that fits only one class.\n"
        "--no-leaks takes three snapshots, or two if --from names the one after the\n"
        "warm-up.",
    .examples = "# no order outlives the tests\n"
                "heapdb check tests.heapdb --max-count 'Shop.Order=0'\n"
                "# between two labelled snapshots\n"
                "heapdb check tests.heapdb --from warm --to done --max-growth 1MB --no-leaks",
    .options = options,
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
