#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/unnamed_classes.h"
#include "formats/input.h"
#include "formats/output_file.h"

static bool check_label(const char *label, size_t input_count, struct error *error)
{
    if (label && input_count > 1)
        return error_usage(error, "--label names one snapshot; import one file at a time");
    if (label && (!label[strspn(label, "0123456789")] || strlen(label) >= SNAPSHOT_LABEL_CAPACITY))
        return error_usage(error, "a label cannot be all digits, or over %d bytes; choose another",
                           SNAPSHOT_LABEL_CAPACITY - 1);
    return true;
}

/* All of the files, or none. */
static bool import_all(const struct arguments *arguments, struct store *store,
                       struct snapshot *snapshots, struct error *error)
{
    if (!store_begin(store, error))
        return false;
    for (size_t i = 0; i < arguments->operand_count; i++) {
        if (!input_import(arguments->operands[i], option_text(arguments, "label"), store,
                          &snapshots[i], error)) {
            store_rollback(store);
            return false;
        }
    }
    return store_commit(store, error);
}

static bool import_into(const struct arguments *arguments, const char *path,
                        struct snapshot *snapshots, struct error *error)
{
    struct store *store;
    struct error ignored;
    if (!store_open(path, STORE_APPEND, &store, error))
        return false;
    bool ok = import_all(arguments, store, snapshots, error);
    if (ok)
        warn_of_unnamed_classes(store);
    if (!store_close(store, ok ? error : &ignored) || !ok)
        return false;
    for (size_t i = 0; i < arguments->operand_count; i++)
        console_line(stdout, "%s@%" PRId64 ": %s%s objects, %s, from %s", path,
                     snapshots[i].snapshot_id, snapshots[i].is_estimate ? "about " : "",
                     units_count(snapshots[i].object_count).text,
                     units_size(snapshots[i].total_bytes).text, arguments->operands[i]);
    return true;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    if (!check_label(option_text(arguments, "label"), arguments->operand_count, error))
        return false;
    const char *output = option_text(arguments, "output");
    char *path = output ? strdup(output) : output_name_after(arguments->operands[0], ".heapdb");
    struct snapshot *snapshots = calloc(arguments->operand_count, sizeof *snapshots);
    bool ok =
        path && snapshots ? import_into(arguments, path, snapshots, error) : error_no_memory(error);
    free(snapshots);
    free(path);
    return ok;
}

const struct command import_command = {
    .name = "import",
    .group = GROUP_EXCHANGE,
    .summary = "add .gcdump files to a recording",
    .usage = "GCDUMP... [-o FILE]",
    .description = "Reads dumps of dotnet-gcdump and PerfView, with their roots and sampling\n"
                   "factors, and appends each to FILE as a full snapshot.\n"
                   "\n"
                   "The other commands also take a .gcdump directly. Importing saves reading it\n"
                   "again each time, and puts several dumps in one file for SQL and html.",
    .examples = "# Make app.heapdb\n"
                "heapdb import app.gcdump\n"
                "# Find what grew over three dumps\n"
                "heapdb import mon.gcdump tue.gcdump wed.gcdump -o week.heapdb\n"
                "heapdb leaks week.heapdb",
    .options =
        (const struct option_spec[]){
            {.name = "output",
             .letter = 'o',
             .type = OPTION_PATH,
             .value_name = "FILE",
             .help = "the file to append to (default: NAME.heapdb)"},
            {.name = "label", .type = OPTION_TEXT, .value_name = "L", .help = "name the snapshot"},
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
