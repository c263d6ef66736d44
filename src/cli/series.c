/* The part of cli/selection.h that gathers many snapshots. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "base/units.h"
#include "cli/incomplete.h"
#include "cli/selection.h"
#include "formats/origin.h"
#include "formats/stack_sources.h"
#include "report/provenance.h"

enum { PROCESSES_NAMED = 4 };

struct source {
    struct store *store;
    struct snapshot *snapshots;
    size_t count;
};

struct candidate {
    struct store *store;
    const struct snapshot *snapshot;
    size_t provenance; /* in `gathering.provenances` */
    size_t position;   /* as given, which decides between equal times */
    int64_t unix_ns;
};

struct gathering {
    struct source *sources;
    size_t source_count, source_capacity;
    struct provenance *provenances;
    size_t provenance_count, provenance_capacity;
    struct candidate *candidates;
    size_t count, capacity;
};

static bool load_source(struct input *input, const char *id_or_label, enum snapshot_need need,
                        struct source *source, struct error *error)
{
    if (!select_open(input, need, &source->store, error))
        return false;
    if (!id_or_label)
        return snapshot_list(source->store, &source->snapshots, &source->count, error);
    source->snapshots = malloc(sizeof *source->snapshots);
    if (!source->snapshots)
        return error_no_memory(error);
    source->count = 1;
    return select_in_store(source->store, id_or_label, need, source->snapshots, error);
}

static bool add_candidates(struct gathering *all, const struct source *source, struct error *error)
{
    size_t first_provenance = all->provenance_count;
    if (!array_reserve(&all->candidates, &all->capacity, all->count + source->count, error))
        return false;
    for (size_t i = 0; i < source->count; i++) {
        const struct snapshot *snapshot = &source->snapshots[i];
        size_t end = all->provenance_count;
        while (end > first_provenance &&
               all->provenances[end - 1].recording_id != snapshot->recording_id)
            end--;
        if (end == first_provenance) {
            end = all->provenance_count + 1;
            if (!array_reserve(&all->provenances, &all->provenance_capacity, end, error) ||
                !provenance_load(source->store, snapshot->recording_id, &all->provenances[end - 1],
                                 error))
                return false;
            all->provenance_count = end;
        }
        all->candidates[all->count] = (struct candidate){
            .store = source->store,
            .snapshot = snapshot,
            .provenance = end - 1,
            .position = all->count,
            .unix_ns = provenance_unix_ns(&all->provenances[end - 1], snapshot->time_ns)};
        all->count++;
    }
    return true;
}

static bool add_operand(struct gathering *all, const char *operand,
                        const struct series_filter *filter, struct error *error)
{
    struct inputs inputs;
    const char *id_or_label;
    if (!select_inputs(operand, &inputs, &id_or_label, error))
        return false;
    bool done =
        (inputs.count == 1 || !filter->needs_one_file || select_refuse_several(&inputs, error)) &&
        array_reserve(&all->sources, &all->source_capacity, all->source_count + inputs.count,
                      error);
    for (size_t i = 0; done && i < inputs.count; i++) {
        struct source *source = &all->sources[all->source_count++];
        *source = (struct source){0};
        done = load_source(&inputs.items[i], id_or_label, filter->need, source, error) &&
               add_candidates(all, source, error);
    }
    inputs_close(&inputs);
    return done;
}

static int compare_times(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->unix_ns != b->unix_ns)
        return a->unix_ns < b->unix_ns ? -1 : 1;
    return (a->position > b->position) - (a->position < b->position);
}

/* Also drops the second sight of a snapshot, as in a file and its copy. */
static void sort_by_time(struct gathering *all)
{
    qsort(all->candidates, all->count, sizeof *all->candidates, compare_times);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct candidate *candidate = &all->candidates[i];
        bool is_repeat = false;
        for (size_t j = kept; all->source_count > 1 && !is_repeat && j-- > 0 &&
                              all->candidates[j].unix_ns == candidate->unix_ns;)
            is_repeat = memcmp(all->candidates[j].snapshot->uuid, candidate->snapshot->uuid,
                               sizeof candidate->snapshot->uuid) == 0;
        if (!is_repeat)
            all->candidates[kept++] = *candidate;
    }
    all->count = kept;
}

static const struct provenance *provenance_at(const struct gathering *all, size_t index)
{
    return &all->provenances[all->candidates[index].provenance];
}

static bool keep_pid(struct gathering *all, int64_t pid, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (provenance_at(all, i)->pid == pid)
            all->candidates[kept++] = all->candidates[i];
    }
    all->count = kept;
    return kept > 0 ||
           error_set(error, "no snapshot is of pid %" PRId64 "; 'heapdb list' shows the pids", pid);
}

static bool keep_recording(struct gathering *all, int64_t recording_id, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->candidates[i].snapshot->recording_id == recording_id)
            all->candidates[kept++] = all->candidates[i];
    }
    all->count = kept;
    return kept > 0 || error_set(error, "recording %" PRId64 " has no snapshot", recording_id);
}

/* The first or the last candidate with this id or label, or SIZE_MAX. */
static size_t find_named(const struct gathering *all, const char *name, bool wants_last)
{
    int64_t id;
    bool is_id = select_is_id(name, &id);
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < all->count && (wants_last || found == SIZE_MAX); i++) {
        const struct snapshot *snapshot = all->candidates[i].snapshot;
        if (is_id ? snapshot->snapshot_id == id : *name && strcmp(snapshot->label, name) == 0)
            found = i;
    }
    return found;
}

static size_t find_since(const struct gathering *all, const char *since)
{
    size_t first = find_named(all, since, false);
    int64_t id, span_ns, start_ns;
    struct error ignored;
    if (first != SIZE_MAX || select_is_id(since, &id) ||
        !units_parse_duration(since, &span_ns, &ignored))
        return first;
    if (__builtin_sub_overflow(all->candidates[all->count - 1].unix_ns, span_ns, &start_ns))
        return 0;
    for (first = 0; all->candidates[first].unix_ns < start_ns;)
        first++;
    return first;
}

static bool keep_range(struct gathering *all, const struct series_filter *filter,
                       struct error *error)
{
    size_t since = filter->since ? find_since(all, filter->since) : 0;
    size_t first = filter->from ? find_named(all, filter->from, false) : 0;
    size_t last = filter->to ? find_named(all, filter->to, true) : all->count - 1;
    if (since == SIZE_MAX)
        return error_set(error,
                         "there is no snapshot '%s'; give --since an id or label from 'heapdb "
                         "list', or a duration like 10m",
                         filter->since);
    if (first == SIZE_MAX || last == SIZE_MAX)
        return error_set(error, "there is no snapshot '%s'; 'heapdb list' shows the ids and labels",
                         first == SIZE_MAX ? filter->from : filter->to);
    if (since > first)
        first = since;
    if (first > last)
        return error_set(error, "the range ends at '%s', before it starts; swap its ends",
                         filter->to);
    all->count = last - first + 1;
    memmove(all->candidates, all->candidates + first, all->count * sizeof *all->candidates);
    return true;
}

static bool keep_serving(struct gathering *all, enum snapshot_need need, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (snapshot_serves(all->candidates[i].snapshot, need))
            all->candidates[kept++] = all->candidates[i];
    }
    all->count = kept;
    if (kept == 0 && need == NEED_FULL)
        return error_set(error, "there is no full snapshot; take one with 'heapdb collect --full'");
    return kept > 0 ||
           error_set(error, "no snapshot has live counts; take one with 'heapdb collect'");
}

/* What one lacks would pass for growth in the next. If all lack objects, the last one stays. */
static bool keep_complete(struct gathering *all, bool refuses, struct error *error)
{
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        const struct candidate *candidate = &all->candidates[i];
        if (refuses && !require_all_objects(candidate->store, candidate->snapshot, error))
            return false;
        if (!snapshot_lacks_objects(candidate->snapshot) || (!kept && i + 1 == all->count))
            all->candidates[kept++] = *candidate;
        else
            console_note("leaving out %s@%" PRId64 ", which lacks objects",
                         store_path(candidate->store), candidate->snapshot->snapshot_id);
    }
    all->count = kept;
    return true;
}

/* A pid can stand for several processes, as when a container restarts. */
static void keep_latest_process(struct gathering *all)
{
    const struct provenance *latest = provenance_at(all, all->count - 1);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (provenance_may_be_same_process(provenance_at(all, i), latest))
            all->candidates[kept++] = all->candidates[i];
    }
    if (kept < all->count)
        console_note("several processes had pid %" PRId64 "; using the latest", latest->pid);
    all->count = kept;
}

static bool check_one_process(const struct gathering *all, struct error *error)
{
    const struct provenance *named[PROCESSES_NAMED + 1];
    size_t count = 0;
    bool is_certain = true;
    for (size_t i = 0; i < all->count && count < COUNT_OF(named); i++) {
        const struct provenance *provenance = provenance_at(all, i);
        is_certain &= provenance->pid != UNMEASURED || *provenance->process_key;
        size_t same = 0;
        while (same < count && !provenance_may_be_same_process(named[same], provenance))
            same++;
        if (same == count)
            named[count++] = provenance;
        else if (named[same]->pid == UNMEASURED)
            named[same] = provenance;
    }
    if (count > 1) {
        char list[600] = "";
        for (size_t i = 0; i < count; i++) {
            size_t used = strlen(list);
            snprintf(list + used, sizeof list - used, "%s%.100s", i > 0 ? ", " : "",
                     i < PROCESSES_NAMED ? provenance_process(named[i]).text : "and more");
        }
        return error_set(error, "the snapshots are of several processes: %s; choose one with --pid",
                         list);
    }
    if (!is_certain && provenance_at(all, 0) != provenance_at(all, all->count - 1))
        console_warn("not every snapshot names its process; taking them to be of one");
    return true;
}

static bool choose(struct gathering *all, const struct series_filter *filter, struct error *error)
{
    if (all->count == 0)
        return error_set(error, "%s has no snapshot yet; take one with 'heapdb collect'",
                         all->sources ? store_path(all->sources[0].store) : "the input");
    sort_by_time(all);
    if ((filter->recording_id && !keep_recording(all, filter->recording_id, error)) ||
        (filter->pid && !keep_pid(all, filter->pid, error)) || !keep_range(all, filter, error) ||
        !keep_serving(all, filter->need, error))
        return false;
    if (filter->pid && !filter->allows_several_processes)
        keep_latest_process(all);
    return (filter->allows_several_processes || check_one_process(all, error)) &&
           keep_complete(all, filter->refuses_incomplete, error);
}

static bool add_blank_candidate(struct gathering *all, const struct snapshot *blank,
                                struct error *error)
{
    struct origin origin;
    struct store *store = all->sources[0].store;
    if (!origin_load(store, blank->recording_id, &origin, error) ||
        !array_reserve(&all->candidates, &all->capacity, 1, error))
        return false;
    all->candidates[all->count++] =
        (struct candidate){.store = store, .snapshot = blank, .unix_ns = origin.started_unix_ns};
    return true;
}

static bool fill_series(const struct gathering *all, struct series *series, struct error *error)
{
    size_t item_capacity = 0, time_capacity = 0;
    if (!array_reserve(&series->items, &item_capacity, all->count, error) ||
        !array_reserve(&series->unix_ns, &time_capacity, all->count, error))
        return false;
    series->stores = calloc(all->source_count, sizeof(struct store *));
    if (!series->stores)
        return error_no_memory(error);
    for (; series->store_count < all->source_count; series->store_count++)
        series->stores[series->store_count] = all->sources[series->store_count].store;
    for (; series->count < all->count; series->count++) {
        const struct candidate *candidate = &all->candidates[series->count];
        series->items[series->count] =
            (struct selected){.store = candidate->store, .snapshot = *candidate->snapshot};
        series->unix_ns[series->count] = candidate->unix_ns;
    }
    return true;
}

bool select_series(char *const *operands, size_t operand_count, const struct series_filter *filter,
                   struct series *series, struct error *error)
{
    struct gathering all = {0};
    *series = (struct series){0};
    bool done = true;
    for (size_t i = 0; done && i < operand_count; i++)
        done = add_operand(&all, operands[i], filter, error);
    struct snapshot blank;
    bool is_blank = done && filter->takes_allocations_alone && all.source_count == 1 &&
                    all.count == 0 && allocations_are_alone(all.sources[0].store, &blank);
    done = done &&
           (is_blank ? add_blank_candidate(&all, &blank, error) : choose(&all, filter, error)) &&
           fill_series(&all, series, error);
    for (size_t i = 0; i < all.source_count; i++) {
        if (!done)
            select_close_file(all.sources[i].store);
        free(all.sources[i].snapshots);
    }
    free(all.sources);
    free(all.provenances);
    free(all.candidates);
    if (!done)
        series_close(series);
    return done;
}

bool series_prefer(struct series *series, bool (*is_preferred)(const struct snapshot *))
{
    size_t count = 0;
    for (size_t i = 0; i < series->count; i++)
        count += is_preferred(&series->items[i].snapshot);
    if (count < 2)
        return false;
    for (size_t i = 0, kept = 0; i < series->count; i++) {
        if (is_preferred(&series->items[i].snapshot)) {
            series->unix_ns[kept] = series->unix_ns[i];
            series->items[kept++] = series->items[i];
        }
    }
    series->count = count;
    return true;
}

void series_close(struct series *series)
{
    for (size_t i = 0; i < series->store_count; i++)
        select_close_file(series->stores[i]);
    free(series->stores);
    free(series->items);
    free(series->unix_ns);
    *series = (struct series){0};
}
