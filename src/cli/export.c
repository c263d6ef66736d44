#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "analysis/survivors.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/command.h"
#include "cli/selection.h"
#include "formats/gcdump_export.h"
#include "formats/origin.h"
#include "formats/output_file.h"
#include "formats/stack_export.h"
#include "formats/stack_sources.h"
#include "sql/export_sqlite.h"

/* In the order of the options' choices. */
enum export_format { TO_GCDUMP, TO_PPROF, TO_FOLDED, TO_SQLITE };
enum stack_data { DATA_EITHER = -1, DATA_ALLOCATIONS, DATA_RETAINED };

struct job {
    enum export_format format;
    struct selected selected;
    int64_t allocations_id; /* the recording whose allocations are wanted, or 0 */
    bool keeps_wrappers, wants_values;
    bool names_snapshot; /* the operand does */
};

static bool check_usage(const struct arguments *arguments, const char *output, struct error *error)
{
    if (!option_given(arguments, "to"))
        return error_usage(error, "no format given; add --to gcdump, pprof, folded or sqlite");
    int64_t format = option_number(arguments, "to", 0);
    if (format != TO_PPROF && format != TO_FOLDED && option_given(arguments, "data"))
        return error_usage(error, "--data is for --to pprof and --to folded; leave it out");
    if (format != TO_SQLITE && option_given(arguments, "values"))
        return error_usage(error, "--values is for --to sqlite; leave it out");
    if (format != TO_FOLDED && (!output || (strcmp(output, "-") == 0 && isatty(STDOUT_FILENO))))
        return error_usage(error, "--to %s is binary; name a file with -o",
                           option_text(arguments, "to"));
    return true;
}

static bool find_allocations(const char *operand, bool is_required, struct job *job,
                             struct error *error)
{
    struct store *store = job->selected.store;
    int64_t own_id = job->selected.snapshot.recording_id;
    bool takes_any = is_required && !job->names_snapshot;
    if (!allocation_recording(store, takes_any ? INT64_MAX : own_id, &job->allocations_id, error))
        return false;
    if (job->allocations_id != own_id && !takes_any)
        job->allocations_id = 0;
    if (is_required && !job->allocations_id)
        return error_set(error, "%s has no allocations; record them with heapdb record --alloc",
                         operand);
    if (job->allocations_id && job->allocations_id != own_id)
        console_note("using recording %" PRId64 ", the latest with allocations",
                     job->allocations_id);
    if (job->allocations_id && !is_required)
        console_note("exporting allocations; for retained sizes, give --data retained");
    return true;
}

static bool select_input(const struct arguments *arguments, struct job *job, struct error *error)
{
    const char *operand = arguments->operands[0], *id_or_label;
    enum snapshot_need need = job->wants_values ? NEED_CENSUS_OR_VALUES : NEED_CENSUS_OR_MORE;
    if (!select_file(operand, need, &job->selected.store, &id_or_label, error))
        return false;
    struct store *store = job->selected.store;
    struct snapshot *snapshot = &job->selected.snapshot;
    job->names_snapshot = id_or_label != NULL;
    int64_t data = option_number(arguments, "data", DATA_EITHER);
    if (job->format != TO_GCDUMP && data != DATA_RETAINED) {
        if (job->format != TO_SQLITE && !id_or_label && allocations_are_alone(store, snapshot)) {
            job->allocations_id = snapshot->recording_id;
            return true;
        }
        if (!select_in_store(store, id_or_label, NEED_CENSUS, snapshot, error))
            return false;
        if (job->format == TO_SQLITE)
            return true;
        if (!find_allocations(operand, data == DATA_ALLOCATIONS, job, error))
            return false;
        if (job->allocations_id || snapshot->is_full)
            return true;
    }
    return select_in_store(store, id_or_label, NEED_FULL, snapshot, error);
}

static bool write_pprof(const struct job *job, const struct stack_tree *tree, FILE *out,
                        struct error *error)
{
    const struct snapshot *snapshot = &job->selected.snapshot;
    struct origin origin;
    if (!origin_load(job->selected.store,
                     job->allocations_id ? job->allocations_id : snapshot->recording_id, &origin,
                     error))
        return false;
    char comment[sizeof origin.command_line + 64];
    snprintf(comment, sizeof comment, "%s%s%s%s",
             job->allocations_id ? "allocations" : "retained size by dominator path",
             *origin.command_line ? " of " : "", origin.command_line,
             tree->is_estimate ? ", estimated from samples" : "");
    struct pprof_header header = {
        .count_type = job->allocations_id ? "alloc_objects" : "inuse_objects",
        .bytes_type = job->allocations_id ? "alloc_space" : "inuse_space",
        .comment = comment,
        .unix_ns = origin.started_unix_ns + (job->allocations_id ? 0 : snapshot->time_ns),
    };
    return pprof_write(tree, &header, out, error);
}

/* From the snapshot that was named, or else the recording's latest with live samples. */
static bool add_survivors(const struct job *job, struct stack_detail detail,
                          struct stack_tree *tree, struct error *error)
{
    struct store *store = job->selected.store;
    struct snapshot snapshot = job->selected.snapshot;
    int64_t latest_id = UNMEASURED;
    if (!job->names_snapshot &&
        (!survivors_latest_snapshot(store, job->allocations_id, &latest_id, error) ||
         (latest_id != UNMEASURED && !snapshot_get(store, latest_id, &snapshot, error))))
        return false;
    if (snapshot.live_sample_count == UNMEASURED || snapshot.recording_id != job->allocations_id)
        return true;
    console_note("inuse_space and inuse_objects are estimated for snapshot %" PRId64,
                 snapshot.snapshot_id);
    return survivor_stacks(store, &snapshot, detail, tree, error);
}

static bool write_stacks(const struct job *job, FILE *out, struct error *error)
{
    struct stack_tree tree = {0};
    struct store *store = job->selected.store;
    struct stack_detail detail = {.keeps_wrappers = job->keeps_wrappers,
                                  .keeps_lines = job->format == TO_PPROF};
    bool ok = job->allocations_id
                  ? allocation_stacks(store, job->allocations_id, detail, &tree, error)
                  : retained_stacks(store, &job->selected.snapshot, 0, &tree, error);
    if (ok && job->allocations_id && job->format == TO_PPROF)
        ok = add_survivors(job, detail, &tree, error);
    ok = ok && (job->format == TO_PPROF ? write_pprof(job, &tree, out, error)
                                        : folded_write(&tree, out, error));
    if (ok && tree.is_estimate)
        console_note("the figures are estimates from sampled allocations");
    if (ok && tree.lost_bytes > 0)
        console_warn("%s of allocations are missing, as the recording dropped them",
                     units_size(tree.lost_bytes).text);
    if (ok && !job->allocations_id && job->selected.snapshot.is_estimate)
        console_note("the sizes cover only the sampled objects");
    stack_tree_free(&tree);
    return ok;
}

static bool write_output(const struct job *job, const struct output_file *file, struct error *error)
{
    const struct selected *selected = &job->selected;
    if (job->format == TO_GCDUMP)
        return gcdump_export(selected->store, &selected->snapshot, file->stream, error);
    if (job->format != TO_SQLITE)
        return write_stacks(job, file->stream, error);
    if (!file->draft_path)
        return error_usage(error, "a database cannot go to a pipe or device; name a file with -o");
    return export_sqlite(selected->store, &selected->snapshot, file->draft_path, job->wants_values,
                         error);
}

static bool run(const struct arguments *arguments, struct error *error)
{
    const char *output = option_text(arguments, "output");
    struct job job = {.format = (enum export_format)option_number(arguments, "to", 0),
                      .keeps_wrappers = option_given(arguments, "show-wrappers"),
                      .wants_values = option_given(arguments, "values")};
    if (!check_usage(arguments, output, error) || !select_input(arguments, &job, error)) {
        selected_close(&job.selected);
        return false;
    }
    struct output_request request = {.path = output ? output : "-",
                                     .inputs = &job.selected.store,
                                     .input_count = 1,
                                     .may_replace = option_given(arguments, "force")};
    struct output_file file;
    bool ok = output_file_open(&request, &file, error) &&
              output_file_close(&file, write_output(&job, &file, error), error);
    selected_close(&job.selected);
    return ok;
}

const struct command export_command = {
    .name = "export",
    .group = GROUP_EXCHANGE,
    .summary = "write a snapshot in another tool's format",
    .usage = "SNAP --to FORMAT -o FILE",
    .description =
        "gcdump is for Visual Studio, PerfView and dotnet-gcdump. pprof and folded are\n"
        "for flame-graph tools, and hold the recording's allocations if it has any, or\n"
        "else the retained sizes of a full snapshot by dominator path. sqlite has plain\n"
        "indexed tables, for Datasette, DuckDB and the like.",
    .examples = "heapdb export app.heapdb --to gcdump -o app.gcdump\n"
                "heapdb export app.heapdb@3 --to sqlite -o app.db\n"
                "# Retained sizes, for go tool pprof\n"
                "heapdb export app.heapdb --to pprof --data retained -o heap.pb.gz\n"
                "heapdb export app.heapdb --to folded | flamegraph.pl >app.svg",
    .options =
        (const struct option_spec[]){
            {.name = "to",
             .type = OPTION_CHOICE,
             .value_name = "gcdump|pprof|folded|sqlite",
             .help = "the format to write"},
            {.name = "output",
             .letter = 'o',
             .type = OPTION_PATH,
             .value_name = "FILE",
             .help = "where to write; - is stdout, the default for folded"},
            {.name = "data",
             .type = OPTION_CHOICE,
             .value_name = "allocations|retained",
             .help = "what pprof and folded hold"},
            {.name = "show-wrappers", .help = "keep the runtime's wrappers in allocation stacks"},
            {.name = "values", .help = "keep the field values and strings of a --values snapshot"},
            {.name = "force", .help = "replace an existing file"},
            {0},
        },
    .min_operands = 1,
    .max_operands = 1,
    .run = run,
};
