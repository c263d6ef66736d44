#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "cli/unnamed_classes.h"
#include "formats/input.h"
#include "formats/output_file.h"
#include "store/merge.h"

/* What one file has added. */
struct addition {
    char *name;
    bool is_recording;
    struct snapshot snapshot;   /* of another tool's file */
    struct merge_totals totals; /* of a recording */
};

struct import {
    struct input_request request;
    struct store *store;
    struct addition *additions;
    size_t count, capacity;
};

static bool check_label(const char *label, size_t input_count, struct error *error)
{
    if (label && input_count > 1)
        return error_usage(error, "--label names one snapshot; import one file at a time");
    if (label && (!label[strspn(label, "0123456789")] || strlen(label) >= SNAPSHOT_LABEL_CAPACITY))
        return error_usage(error, "a label cannot be all digits, or over %d bytes; choose another",
                           SNAPSHOT_LABEL_CAPACITY - 1);
    return true;
}

static bool add_recording(struct import *import, struct input *input, struct merge_totals *totals,
                          struct error *error)
{
    if (import->request.label)
        return error_usage(error, "%s is a recording, which keeps its labels; leave out --label",
                           input->name);
    struct store *source;
    if (!input_open(input, DUMP_FULL, &source, error))
        return false;
    bool ok = store_merge(import->store, source, false, totals, error);
    select_close_file(source);
    return ok;
}

static bool add_input(struct import *import, struct input *input, struct error *error)
{
    if (!array_reserve(&import->additions, &import->capacity, import->count + 1, error))
        return false;
    struct addition *addition = &import->additions[import->count++];
    *addition = (struct addition){.name = strdup(input->name),
                                  .is_recording = input->kind == FILE_RECORDING};
    if (!addition->name)
        return error_no_memory(error);
    return addition->is_recording
               ? add_recording(import, input, &addition->totals, error)
               : input_import(input, &import->request, import->store, &addition->snapshot, error);
}

static bool add_operand(struct import *import, const char *operand, struct error *error)
{
    if (input_is_file(operand, store_path(import->store)))
        return error_set(error, "%s is the output too; the other commands read it as it is",
                         operand);
    struct inputs inputs;
    if (!select_whole_inputs(operand, &inputs, error))
        return false;
    bool ok = check_label(import->request.label, inputs.count, error);
    for (size_t i = 0; ok && i < inputs.count; i++)
        ok = add_input(import, &inputs.items[i], error);
    inputs_close(&inputs);
    return ok;
}

/* All of the files, or none. */
static bool import_all(struct import *import, const struct arguments *arguments,
                       struct error *error)
{
    if (!store_begin(import->store, error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < arguments->operand_count; i++)
        ok = add_operand(import, arguments->operands[i], error);
    return store_finish(import->store, ok, error);
}

static void print_addition(const char *path, const struct addition *addition)
{
    const struct snapshot *snapshot = &addition->snapshot;
    int64_t count = addition->totals.snapshots;
    if (addition->is_recording)
        console_line(stdout, "%s: %s new snapshot%s, from %s", path, units_count(count).text,
                     count == 1 ? "" : "s", addition->name);
    else
        console_line(stdout, "%s@%" PRId64 ": %s%s objects, %s, from %s", path,
                     snapshot->snapshot_id, snapshot->is_estimate ? "about " : "",
                     units_count(snapshot->object_count).text,
                     units_size(snapshot->total_bytes).text, addition->name);
}

static bool import_into(struct import *import, const struct arguments *arguments, const char *path,
                        struct error *error)
{
    struct error ignored;
    if (!store_open(path, STORE_APPEND, &import->store, error))
        return false;
    bool ok = import_all(import, arguments, error);
    if (ok)
        warn_of_unnamed_classes(import->store);
    if (!store_close(import->store, ok ? error : &ignored) || !ok)
        return false;
    for (size_t i = 0; i < import->count; i++)
        print_addition(path, &import->additions[i]);
    return true;
}

static bool run(const struct arguments *arguments, struct error *error)
{
    enum dump_depth depth = option_given(arguments, "values")    ? DUMP_VALUES
                            : option_given(arguments, "strings") ? DUMP_STRINGS
                                                                 : DUMP_FULL;
    struct import import = {.request = {.depth = depth, .label = option_text(arguments, "label")}};
    if (!check_label(import.request.label, arguments->operand_count, error))
        return false;
    const char *output = option_text(arguments, "output");
    char *path = output ? strdup(output) : output_name_after(arguments->operands[0], ".heapdb");
    bool ok = path ? import_into(&import, arguments, path, error) : error_no_memory(error);
    for (size_t i = 0; i < import.count; i++)
        free(import.additions[i].name);
    free(import.additions);
    free(path);
    return ok;
}

const struct command import_command = {
    .name = "import",
    .group = GROUP_EXCHANGE,
    .summary = "add core dumps and .gcdump files to a recording",
    .usage = "DUMP... [-o FILE] [OPTION]...",
    .description =
        "Appends each dump to FILE as a full snapshot. It reads the dumps of\n"
        "dotnet-dump and createdump, and cores of gcore and the kernel, of .NET 8 to 11\n"
        "and with no .NET on this machine; and .gcdump files of dotnet-gcdump and\n"
        "PerfView, with their roots and sampling factors.\n"
        "\n"
        "A DUMP may be compressed, or an archive (.zip, .tar.gz and the like), of which\n"
        "all dumps and recordings are taken. - is stdin.\n"
        "\n"
        "The other commands also take a dump directly. Importing saves reading it\n"
        "again each time, and puts several dumps in one file for SQL and html.",
    .examples = "# Make app.heapdb\n"
                "heapdb import app.gcdump\n"
                "# A core of the kernel, with its container's files and the values of fields\n"
                "heapdb import core.4211 --sysroot rootfs --values -o crash.heapdb\n"
                "# Find what grew over three dumps\n"
                "heapdb import mon.dmp tue.dmp wed.dmp -o week.heapdb\n"
                "heapdb leaks week.heapdb",
    .options =
        (const struct option_spec[]){
            {.name = "output",
             .letter = 'o',
             .type = OPTION_PATH,
             .value_name = "FILE",
             .help = "the file to append to (default: NAME.heapdb)"},
            {.name = "label", .type = OPTION_TEXT, .value_name = "L", .help = "name the snapshot"},
            {.name = "strings",
             .help = "store the start of each string of a core dump, which may be secret"},
            {.name = "values",
             .help = "store the values of its fields, which may be secret; implies --strings"},
            {0},
        },
    .min_operands = 1,
    .max_operands = SIZE_MAX,
    .run = run,
};
