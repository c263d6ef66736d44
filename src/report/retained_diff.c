#include "report/retained_diff.h"

#include <stdlib.h>

#include "analysis/holders/places.h"
#include "analysis/ranking.h"
#include "base/array.h"
#include "base/console.h"
#include "report/leak_words.h"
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

static void add_row(struct table *table, const struct holder *figures, const char *holder,
                    const char *class)
{
    table_integer(table, figures->bytes[1] - figures->bytes[0]);
    table_integer(table, figures->bytes[0]);
    table_integer(table, figures->bytes[1]);
    table_integer(table, figures->counts[1] - figures->counts[0]);
    table_integer(table, figures->counts[0]);
    table_integer(table, figures->counts[1]);
    table_text(table, holder);
    table_text(table, class);
}

static void add_holder(struct table *table, const struct places *places, uint32_t holder,
                       enum table_format format)
{
    const struct growth *growth = &places->growth;
    const char *class = growth_class_name(growth, cargo_changed_most(growth, holder));
    struct leak_suspect row = {.is_conservative = growth->holders[holder].key.is_conservative};
    places_name(places, holder, &row.holder);
    places_name_via(places, holder, &row.via);
    if (format == FORMAT_TABLE)
        add_row(table, &growth->holders[holder], leak_headline(&row).text,
                leak_class_text(class).text);
    else
        add_row(table, &growth->holders[holder], holder_name_text(&row.holder).text, class);
}

static void add_figures(struct holder *sum, const struct holder *figures, int sign)
{
    for (size_t side = 0; side < 2; side++) {
        sum->bytes[side] += sign * figures->bytes[side];
        sum->counts[side] += sign * figures->counts[side];
    }
}

static bool print_changes(FILE *out, const struct places *places, enum table_format format,
                          size_t top, struct error *error)
{
    const struct growth *growth = &places->growth;
    struct ranking ranking = {.top = top};
    struct holder total = {0};
    bool ok = true;
    for (uint32_t id = 1; ok && id <= growth_holder_count(growth); id++) {
        const struct holder *figures = &growth->holders[id];
        int64_t delta = growth_in(growth, figures->bytes);
        add_figures(&total, figures, 1);
        if (delta != 0 || growth_in(growth, figures->counts) != 0)
            ok = ranking_offer(&ranking, id, (uint64_t)delta ^ UINT64_C(1) << 63, error);
    }
    ranking_settle(&ranking);
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    struct holder rest = total;
    for (size_t i = 0; ok && i < ranking.count; i++) {
        add_holder(table, places, ranking.items[i].id, format);
        add_figures(&rest, &growth->holders[ranking.items[i].id], -1);
    }
    if (format == FORMAT_TABLE && ranking.count)
        add_row(table, &rest, ranking.count < ranking.offered ? "all others" : "the unchanged", "");
    table_totals(table);
    add_row(table, &total, "all holders", "");
    free(ranking.items);
    return table_finish(table, ok, error);
}

bool retained_diff_print(FILE *out, struct store *before_store, const struct snapshot *before,
                         struct store *after_store, const struct snapshot *after,
                         enum table_format format, size_t top, struct error *error)
{
    const struct leak_input inputs[] = {{before_store, before, 0}, {after_store, after, 0}};
    struct places places;
    warn_if_sampled(before);
    warn_if_sampled(after);
    if (before->has_all_roots != after->has_all_roots)
        console_warn("only one of the snapshots has all roots, so only statics are compared");
    bool ok = places_find(inputs, COUNT_OF(inputs), LEAKS_DEFAULT_MIN_GROWTH, &places, error) &&
              print_changes(out, &places, format, top, error);
    places_free(&places);
    return ok;
}
