/* What the commands that look for leaks share. */
#ifndef HEAPDB_CLI_LEAK_INPUTS_H
#define HEAPDB_CLI_LEAK_INPUTS_H

#include <stdlib.h>

#include "analysis/leaks.h"
#include "cli/command.h"
#include "cli/selection.h"

// clang-format off
#define OPTION_SPECS_OF_A_RANGE                                                                    \
    {.name = "from", .type = OPTION_TEXT, .value_name = "SNAPSHOT",                                \
     .help = "start at this id or label"},                                                         \
    {.name = "to", .type = OPTION_TEXT, .value_name = "SNAPSHOT",                                  \
     .help = "end at this id or label"},                                                           \
    OPTION_SPEC_SINCE, OPTION_SPEC_PID
#define OPTION_SPEC_MIN_GROWTH                                                                     \
    {.name = "min-growth", .type = OPTION_SIZE, .value_name = "SIZE",                              \
     .help = "what grows by less is no leak suspect (default: 16KiB)"}
// clang-format on

/* The caller frees them. NULL without memory. */
static inline struct leak_input *leak_inputs_of(const struct series *series)
{
    struct leak_input *inputs = calloc(series->count, sizeof *inputs);
    for (size_t i = 0; inputs && i < series->count; i++)
        inputs[i] = (struct leak_input){series->items[i].store, &series->items[i].snapshot,
                                        series->unix_ns[i]};
    return inputs;
}

/* The snapshots that the operands and options choose. Close the series and free the inputs. */
static inline bool select_leak_inputs(const struct arguments *arguments, bool refuses_incomplete,
                                      struct series *series, struct leak_input **inputs,
                                      struct error *error)
{
    struct series_filter filter = {.since = option_text(arguments, "since"),
                                   .from = option_text(arguments, "from"),
                                   .to = option_text(arguments, "to"),
                                   .pid = option_number(arguments, "pid", 0),
                                   .need = NEED_CENSUS_OR_MORE,
                                   .refuses_incomplete = refuses_incomplete};
    if (!select_series(arguments->operands, arguments->operand_count, &filter, series, error))
        return false;
    *inputs = leak_inputs_of(series);
    if (!*inputs) {
        series_close(series);
        return error_no_memory(error);
    }
    return true;
}

#endif
