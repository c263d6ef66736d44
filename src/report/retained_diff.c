#include "report/retained_diff.h"

#include <stdlib.h>

#include "analysis/growth.h"
#include "analysis/ranking.h"
#include "base/array.h"
#include "base/console.h"
#include "report/path_report.h"

static const struct column columns[] = {
    {"bytes_delta", "Change", COLUMN_BYTES_DELTA},
    {"bytes_before", "Before", COLUMN_BYTES},
    {"bytes_after", "After", COLUMN_BYTES},
    {"count_delta", "Objects", COLUMN_COUNT_DELTA},
    {"count_before", NULL, COLUMN_COUNT},
    {"count_after", NULL, COLUMN_COUNT},
    {"holder", "Holder", COLUMN_NAME},
    {"class", "Changed most", COLUMN_NAME},
};

static void add_row(struct table *table, const struct holder_change *change, const char *holder,
                    const char *class)
{
    table_integer(table, change->bytes[1] - change->bytes[0]);
    table_integer(table, change->bytes[0]);
    table_integer(table, change->bytes[1]);
    table_integer(table, change->counts[1] - change->counts[0]);
    table_integer(table, change->counts[0]);
    table_integer(table, change->counts[1]);
    table_text(table, holder);
    table_text(table, class);
}

static bool print_changes(FILE *out, const struct shapes *shapes,
                          const struct holder_change *changes, enum table_format format, size_t top,
                          struct error *error)
{
    struct ranking ranking = {.top = top};
    struct holder_change total = {0};
    bool ok = true;
    for (uint32_t id = 1; ok && id < shapes->count; id++) {
        const struct holder_change *change = &changes[id];
        int64_t delta = change->bytes[1] - change->bytes[0];
        for (size_t side = 0; side < 2; side++) {
            total.bytes[side] += change->bytes[side];
            total.counts[side] += change->counts[side];
        }
        if (delta != 0 || change->counts[0] != change->counts[1])
            ok = ranking_offer(&ranking, id, (uint64_t)delta ^ UINT64_C(1) << 63, error);
    }
    ranking_settle(&ranking);
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    for (size_t i = 0; ok && i < ranking.count; i++) {
        uint32_t id = ranking.items[i].id;
        add_row(table, &changes[id], shapes_text(shapes, shapes->items[id].name),
                shapes_text(shapes, shapes->items[changes[id].changed_most].name));
    }
    table_totals(table);
    add_row(table, &total, "all holders", NULL);
    free(ranking.items);
    return table_finish(table, ok, error);
}

bool retained_diff_print(FILE *out, struct store *before_store, const struct snapshot *before,
                         struct store *after_store, const struct snapshot *after,
                         enum table_format format, size_t top, struct error *error)
{
    const struct leak_input inputs[] = {{before_store, before}, {after_store, after}};
    struct growth growth;
    struct holder_change *changes = NULL;
    warn_if_sampled(before);
    warn_if_sampled(after);
    if (before->has_all_roots != after->has_all_roots)
        console_warn("only one of the snapshots has all roots, so only statics compare well");
    bool ok = growth_measure(inputs, COUNT_OF(inputs), &growth, error) &&
              growth_by_holder(&growth, &changes, error) &&
              print_changes(out, &growth.shapes, changes, format, top, error);
    free(changes);
    growth_free(&growth);
    return ok;
}
