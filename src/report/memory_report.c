#include "report/memory_report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "report/memory_table.h"
#include "report/provenance.h"

/* Of its snapshots that have parts. */
struct process {
    struct provenance provenance;
    const struct memory_input *first, *last, *peak;
    struct memory_state states[MOMENT_COUNT];
};

struct processes {
    struct process *items;
    size_t count, capacity;
};

static bool add_input(struct processes *all, const struct memory_input *input,
                      const struct provenance *provenance, struct error *error)
{
    size_t index = 0;
    while (index < all->count &&
           !provenance_may_be_same_process(&all->items[index].provenance, provenance))
        index++;
    if (!array_reserve(&all->items, &all->capacity, index + 1, error))
        return false;
    struct process *process = &all->items[index];
    if (index == all->count) {
        *process = (struct process){.provenance = *provenance, .first = input, .peak = input};
        all->count++;
    }
    process->last = input;
    if (input->snapshot->working_set_bytes > process->peak->snapshot->working_set_bytes)
        process->peak = input;
    return true;
}

static bool find_processes(const struct memory_input *inputs, size_t count, struct processes *all,
                           struct error *error)
{
    struct provenance provenance = {0};
    for (size_t i = 0; i < count; i++) {
        const struct memory_input *input = &inputs[i];
        if (i > 0 && input->store != input[-1].store)
            provenance.recording_id = 0;
        if (input->snapshot->has_parts &&
            !(provenance_follow(input->store, input->snapshot->recording_id, &provenance, error) &&
              add_input(all, input, &provenance, error)))
            return false;
    }
    return true;
}

static bool refuse_without_parts(const struct memory_input *last, size_t count, struct error *error)
{
    const struct snapshot *snapshot = last->snapshot;
    const char *cause = "they were not measured, as by an older heapdb";
    char name[32] = "";
    if (strcmp(snapshot->trigger, "gc") == 0)
        cause = "--every-gc does not measure them";
    else if (strcmp(snapshot->trigger, "import") == 0)
        cause = "an imported dump does not tell them";
    else if (strcmp(snapshot->method, "ptrace") == 0)
        cause = "--no-agent does not measure them";
    if (count == 1)
        snprintf(name, sizeof name, "@%" PRId64, snapshot->snapshot_id);
    return error_set(error,
                     "%s%s has no parts of the process's memory: %s; take a snapshot with 'heapdb "
                     "collect' or 'heapdb record --interval'",
                     store_path(last->store), name, cause);
}

/* `input` may be NULL. */
static bool load_state(const struct memory_input *input, struct memory_state *state,
                       struct error *error)
{
    *state = (struct memory_state){.snapshot = snapshot_blank(), .memory = process_memory_blank()};
    if (!input)
        return true;
    state->store = input->store;
    state->snapshot = *input->snapshot;
    return snapshot_memory(input->store, input->snapshot->snapshot_id, &state->memory, error);
}

static bool load_states(struct process *process, struct error *error)
{
    return load_state(process->first == process->last ? NULL : process->first,
                      &process->states[MOMENT_BEFORE], error) &&
           load_state(process->last, &process->states[MOMENT_NOW], error);
}

static bool print_title(FILE *out, const char *lead, const struct memory_state *state,
                        struct error *error)
{
    struct provenance provenance;
    if (!provenance_load(state->store, state->snapshot.recording_id, &provenance, error))
        return false;
    provenance_print_title(out, lead, state->store, &state->snapshot, &provenance);
    return true;
}

static bool print_titles(FILE *out, const struct memory_state *states, struct error *error)
{
    if (!states[MOMENT_BEFORE].store)
        return print_title(out, "", &states[MOMENT_NOW], error);
    return print_title(out, "before: ", &states[MOMENT_BEFORE], error) &&
           print_title(out, "after:  ", &states[MOMENT_NOW], error);
}

static bool is_walked(const struct memory_state *state)
{
    return state->memory.parts[MEMORY_MALLOC_FREE] != UNMEASURED || state->memory.size_count > 0;
}

static void explain_malloc(FILE *out, const struct memory_state *states)
{
    const struct memory_state *before = &states[MOMENT_BEFORE], *now = &states[MOMENT_NOW];
    const struct memory_state *walked = is_walked(now) ? now : before;
    if (now->memory.figures.malloc_note[0])
        console_paragraph(out, "About malloc: %s", now->memory.figures.malloc_note);
    if (before->store && is_walked(before) != is_walked(now))
        console_paragraph(out,
                          "Only one of the two walked malloc's heap; 'heapdb memory %s@%" PRId64
                          "' tells its used from its free.",
                          store_path(walked->store), walked->snapshot.snapshot_id);
    else if (!is_walked(now) && !now->memory.figures.malloc_note[0])
        console_paragraph(out, "'heapdb collect --native' tells malloc's used memory from its "
                               "free, and which objects own it.");
}

static void explain_parts(FILE *out, const struct process *process)
{
    const struct snapshot *peak = process->peak->snapshot;
    fputc('\n', out);
    if (peak->working_set_bytes > process->first->snapshot->working_set_bytes &&
        peak->working_set_bytes > process->last->snapshot->working_set_bytes)
        console_paragraph(out, "In between, the working set was highest at @%" PRId64 ": %s.",
                          peak->snapshot_id, units_size(peak->working_set_bytes).text);
    explain_malloc(out, process->states);
}

static void explain_absence(const struct memory_state *now, enum memory_listing listing)
{
    const char *note = now->memory.figures.malloc_note, *cure = "";
    if (listing == LISTING_SIZES || listing == LISTING_OWNERS)
        cure = *note ? note : "'heapdb collect --full --native' measures them";
    console_note("%s@%" PRId64 " has none of those figures%s%s", store_path(now->store),
                 now->snapshot.snapshot_id, *cure ? "; " : "", cure);
}

static bool print_listing(FILE *out, const struct process *process, enum memory_listing listing,
                          const struct memory_options *options, struct error *error)
{
    struct memory_lines lines;
    bool ok = memory_lines_make(process->states, listing, &lines, error);
    if (ok && lines.count > 0) {
        struct memory_table table;
        fputc('\n', out);
        memory_table_begin(&table, out, FORMAT_TABLE, listing, process->first != process->last,
                           options->top);
        memory_table_add(&table, process->provenance.pid, process->states, &lines);
        ok = table_end(table.table, error);
        if (ok && listing == LISTING_OWNERS)
            console_paragraph(out, "Owners are an estimate: an object owns the chunks that its "
                                   "fields lead to, unless another led to them first.");
    } else if (ok && listing == options->listing) {
        explain_absence(&process->states[MOMENT_NOW], listing);
    }
    memory_lines_free(&lines);
    return ok;
}

static bool print_for_people(FILE *out, const struct process *process,
                             const struct memory_options *options, struct error *error)
{
    if (!print_titles(out, process->states, error))
        return false;
    if (options->listing != LISTING_COUNT)
        return print_listing(out, process, options->listing, options, error);
    for (enum memory_listing listing = 0; listing < LISTING_COUNT; listing++)
        if (!print_listing(out, process, listing, options, error))
            return false;
    explain_parts(out, process);
    return true;
}

static bool print_for_programs(FILE *out, const struct processes *all,
                               const struct memory_options *options, struct error *error)
{
    enum memory_listing listing =
        options->listing == LISTING_COUNT ? LISTING_PARTS : options->listing;
    struct memory_table table;
    memory_table_begin(&table, out, options->format, listing, true, options->top);
    bool ok = true;
    for (size_t i = 0; ok && i < all->count; i++) {
        const struct process *process = &all->items[i];
        struct memory_lines lines;
        ok = memory_lines_make(process->states, listing, &lines, error);
        if (ok && lines.count == 0)
            explain_absence(&process->states[MOMENT_NOW], listing);
        if (ok)
            memory_table_add(&table, process->provenance.pid, process->states, &lines);
        memory_lines_free(&lines);
    }
    if (ok)
        return table_end(table.table, error);
    table_abandon(table.table);
    return false;
}

static bool print_processes(FILE *out, struct processes *all, const struct memory_options *options,
                            struct error *error)
{
    for (size_t i = 0; i < all->count; i++)
        if (!load_states(&all->items[i], error))
            return false;
    if (options->format != FORMAT_TABLE)
        return print_for_programs(out, all, options, error);
    for (size_t i = 0; i < all->count; i++) {
        if (i > 0)
            fputc('\n', out);
        if (!print_for_people(out, &all->items[i], options, error))
            return false;
    }
    return true;
}

bool memory_report_print(FILE *out, const struct memory_input *inputs, size_t count,
                         const struct memory_options *options, struct error *error)
{
    struct processes all = {0};
    size_t without_parts = 0;
    for (size_t i = 0; i < count; i++)
        without_parts += !inputs[i].snapshot->has_parts;
    if (without_parts == count)
        return refuse_without_parts(&inputs[count - 1], count, error);
    if (!inputs[0].snapshot->has_parts || !inputs[count - 1].snapshot->has_parts)
        console_note("leaving out %s snapshot%s without parts, such as those of --every-gc",
                     units_count((int64_t)without_parts).text, without_parts == 1 ? "" : "s");
    bool ok =
        find_processes(inputs, count, &all, error) && print_processes(out, &all, options, error);
    for (size_t i = 0; i < all.count; i++)
        for (int moment = 0; moment < MOMENT_COUNT; moment++)
            process_memory_clear(&all.items[i].states[moment].memory);
    free(all.items);
    return ok;
}
