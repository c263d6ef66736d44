#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "cli/command.h"
#include "cli/leak_inputs.h"
#include "cli/series_page.h"
#include "formats/output_file.h"

static bool has_namesakes(const struct series *series)
{
    for (size_t i = 0; i < series->store_count; i++)
        for (size_t j = 0; j < i; j++) {
            const char *a = store_path(series->stores[i]), *b = store_path(series->stores[j]);
            if (strcmp(a, b) != 0 && strcmp(basename(a), basename(b)) == 0)
                return true;
        }
    return false;
}

bool series_write_page(const struct series *series, struct html_verdict verdict,
                       const struct output_request *request, struct error *error)
{
    struct leak_input *items = leak_inputs_of(series);
    if (!items)
        return error_no_memory(error);
    struct html_input input = {.items = items,
                               .unix_ns = series->unix_ns,
                               .count = series->count,
                               .needs_folders = has_namesakes(series),
                               .verdict = verdict};
    struct output_file file;
    bool ok = output_file_open(request, &file, error) &&
              output_file_close(&file, html_write(&input, file.stream, error), error);
    free(items);
    console_progress_end();
    return ok;
}

/* No warm-up is left out, so that the suspects are those of `leaks` with the same arguments. */
static struct html_verdict verdict_of(const struct series *series)
{
    size_t last = series->count - 1;
    return (struct html_verdict){.watched_ns = last ? series->unix_ns[last] - series->unix_ns[0]
                                                    : UNMEASURED};
}

static bool show_series(const struct arguments *arguments, const struct series *series,
                        struct error *error)
{
    const char *output = option_text(arguments, "output");
    char *named = output ? NULL : output_name_after(store_path(series->stores[0]), ".html");
    struct output_request request = {.path = output ? output : named,
                                     .inputs = series->stores,
                                     .input_count = series->store_count,
                                     .may_replace = option_given(arguments, "force"),
                                     .own_start = HTML_START};
    bool ok = request.path ? series_write_page(series, verdict_of(series), &request, error)
                           : error_no_memory(error);
    if (ok && named)
        console_note("wrote %s", named);
    free(named);
    return ok;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    struct series_filter filter = {.since = option_text(arguments, "since"),
                                   .from = option_text(arguments, "from"),
                                   .to = option_text(arguments, "to"),
                                   .pid = option_number(arguments, "pid", 0),
                                   .need = NEED_CENSUS_OR_MORE,
                                   .takes_allocations_alone = true};
    struct series series;
    if (!select_series(arguments->operands, arguments->operand_count, &filter, &series, error))
        return false;
    bool ok = show_series(arguments, &series, error);
    series_close(&series);
    return ok;
}

const struct command html_command = {
    .name = "html",
    .group = GROUP_EXCHANGE,
    .summary = "write a report for the browser",
    .usage = "FILE... [-o PAGE]",
    .description =
        "Writes one page, under 5 MB, that works offline and can be attached to a\n"
        "ticket. It opens with the verdict of diagnose, and has the memory by part, the\n"
        "classes, a diff of any two snapshots, retained sizes, allocations and async\n"
        "calls. A click on a class shows its history, who holds it and where it was\n"
        "allocated. It holds names and figures, and never the contents of objects.",
    .examples = "heapdb html app.heapdb -o app.html\n"
                "# Leave the start-up out\n"
                "heapdb html app.heapdb --from warm\n"
                "heapdb html before.gcdump after.gcdump -o growth.html",
    .options =
        (const struct option_spec[]){
            {.name = "output",
             .letter = 'o',
             .type = OPTION_PATH,
             .value_name = "PAGE",
             .help = "where to write (default: NAME.html); - is stdout"},
            {.name = "pid",
             .type = OPTION_COUNT,
             .value_name = "PID",
             .help = "which process, in a file of several"},
            {.name = "since",
             .type = OPTION_TEXT,
             .value_name = "WHEN",
             .help = "start at an id, a label, or a duration before the end"},
            {.name = "from",
             .type = OPTION_TEXT,
             .value_name = "ID|LABEL",
             .help = "the first snapshot to show"},
            {.name = "to",
             .type = OPTION_TEXT,
             .value_name = "ID|LABEL",
             .help = "the last snapshot to show"},
            {.name = "force", .help = "replace a file that is not an earlier page"},
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
