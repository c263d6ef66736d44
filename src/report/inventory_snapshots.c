#include <stdlib.h>

#include "base/array.h"
#include "base/console.h"
#include "report/inventory.h"
#include "report/provenance.h"
#include "store/query.h"

enum { WIDTH_FOR_ALL_COLUMNS = 110 };

static void add_optional_text(struct table *table, const char *text)
{
    table_text(table, *text ? text : NULL);
}

static const char *kind_of(const struct snapshot *snapshot)
{
    if (snapshot->is_full)
        return snapshot->has_all_roots ? "full+roots" : "full";
    return "census";
}

static void add_row(struct table *table, const struct snapshot *snapshot,
                    const struct provenance *provenance)
{
    int64_t unix_ns = provenance_unix_ns(provenance, snapshot->time_ns);
    table_integer(table, snapshot->snapshot_id);
    table_integer(table, snapshot->recording_id);
    table_measured(table, provenance->pid);
    table_text(table, provenance_time(unix_ns, TIME_ISO).text);
    table_text(table, provenance_time(unix_ns, TIME_DATE_AND_CLOCK).text);
    table_integer(table, snapshot->time_ns);
    add_optional_text(table, snapshot->trigger);
    table_text(table, kind_of(snapshot));
    table_text(table, provenance_collection(snapshot).text);
    table_integer(table, snapshot->is_full);
    table_integer(table, snapshot->after_full_gc);
    table_integer(table, snapshot->has_all_roots);
    table_measured(table, snapshot->gc_generation);
    table_measured(table, snapshot->object_count);
    table_measured(table, snapshot->total_bytes);
    table_measured(table, snapshot->working_set_bytes);
    table_measured(table, snapshot->pause_ns);
    add_optional_text(table, snapshot->label);
    add_optional_text(table, snapshot->method);
    table_integer(table, snapshot->is_estimate);
    add_optional_text(table, snapshot->note);
}

static bool print_rows(FILE *out, struct store *store, const struct snapshot *snapshots,
                       size_t count, enum table_format format, struct error *error)
{
    int64_t pid_count;
    if (!store_number(store, "SELECT count(DISTINCT pid) FROM recordings", NO_VALUES, &pid_count,
                      error))
        return false;
    bool has_labels = false, has_collections = false, has_estimates = false;
    for (size_t i = 0; i < count; i++) {
        has_labels |= snapshots[i].label[0] != '\0';
        has_collections |= provenance_collection(&snapshots[i]).text[0] != '\0';
        has_estimates |= snapshots[i].is_estimate;
    }
    bool is_wide = console_width(out) >= WIDTH_FOR_ALL_COLUMNS;
    const struct column columns[] = {
        {"snapshot_id", "ID", COLUMN_INTEGER},
        {"recording_id", NULL, COLUMN_INTEGER},
        {"pid", pid_count > 1 ? "PID" : NULL, COLUMN_INTEGER},
        {"taken_at", NULL, COLUMN_TEXT},
        {NULL, "Time (UTC)", COLUMN_TEXT},
        {"time_ns", NULL, COLUMN_DURATION},
        {"trigger", is_wide || !has_labels ? "Trigger" : NULL, COLUMN_TEXT},
        {NULL, "Kind", COLUMN_TEXT},
        {NULL, has_collections ? "After" : NULL, COLUMN_TEXT},
        {"is_full", NULL, COLUMN_FLAG},
        {"after_full_gc", NULL, COLUMN_FLAG},
        {"has_all_roots", NULL, COLUMN_FLAG},
        {"gc_generation", NULL, COLUMN_INTEGER},
        {"object_count", is_wide || pid_count < 2 ? "Objects" : NULL, COLUMN_COUNT},
        {"total_bytes", "Size", COLUMN_BYTES},
        {"working_set_bytes", is_wide ? "Working set" : NULL, COLUMN_BYTES},
        {"pause_ns", is_wide || !has_collections ? "Pause" : NULL, COLUMN_DURATION},
        {"label", has_labels ? "Label" : NULL, COLUMN_NAME},
        {"method", NULL, COLUMN_TEXT},
        {"is_estimate", has_estimates ? "Estimate" : NULL, COLUMN_FLAG},
        {"note", NULL, COLUMN_TEXT},
    };
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    struct provenance provenance = {0};
    for (size_t i = 0; i < count && !table_has_failed(table); i++) {
        if (!provenance_follow(store, snapshots[i].recording_id, &provenance, error)) {
            table_abandon(table);
            return false;
        }
        add_row(table, &snapshots[i], &provenance);
    }
    return table_end(table, error);
}

bool inventory_print_snapshots(FILE *out, struct store *store, enum table_format format, size_t top,
                               struct error *error)
{
    struct snapshot *snapshots;
    size_t count;
    if (!snapshot_list(store, &snapshots, &count, error))
        return false;
    bool done = print_rows(out, store, snapshots, count < top ? count : top, format, error);
    free(snapshots);
    if (done && count == 0)
        console_note("%s has no snapshot yet", store_path(store));
    return done;
}
