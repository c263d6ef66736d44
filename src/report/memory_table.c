#include "report/memory_table.h"

#include <string.h>

#include "base/console.h"
#include "base/units.h"
#include "report/plain_names.h"

enum { WIDTH_FOR_MEANINGS = 76, WIDTH_FOR_MEANINGS_OF_CHANGE = 90 };

/* A figure's three columns. */
struct figure_names {
    const char *heading, *key, *key_before, *key_delta;
};

#define FIGURE(heading, key)                                                                       \
    {                                                                                              \
        heading, key, key "_before", key "_delta"                                                  \
    }

static const struct listing_names {
    const char *key, *heading; /* of what a line is about */
    struct figure_names count, bytes;
    bool has_meanings, is_ranked;
} listing_names[LISTING_COUNT] = {
    [LISTING_PARTS] = {"part", "Part", .bytes = FIGURE("Resident", "resident_bytes"),
                       .has_meanings = true},
    [LISTING_CONTAINER] = {"name", "Container, limits", .bytes = FIGURE("Size", "bytes"),
                           .has_meanings = true},
    [LISTING_COUNTS] = {"name", "Of", .count = FIGURE("Count", "count")},
    [LISTING_IMAGES] = {"path", "Largest images", .bytes = FIGURE("Resident", "resident_bytes"),
                        .is_ranked = true},
    [LISTING_SIZES] = {NULL, "Size of malloc's chunks", FIGURE("Chunks", "count"),
                       FIGURE("Size", "bytes"), .is_ranked = true},
    [LISTING_OWNERS] = {"class", "Owner of malloc's chunks (estimate)", FIGURE("Objects", "count"),
                        FIGURE("Size", "bytes"), .is_ranked = true},
};

static const char *shown_if(bool is_shown, const char *name)
{
    return is_shown ? name : NULL;
}

void memory_table_begin(struct memory_table *table, FILE *out, enum table_format format,
                        enum memory_listing listing, bool shows_change, size_t top)
{
    const struct listing_names *names = &listing_names[listing];
    const struct figure_names *count = &names->count, *bytes = &names->bytes;
    bool count_changes = shows_change && count->key, bytes_change = shows_change && bytes->key;
    /* With both figures, there is no room for those before. */
    bool shows_before = shows_change && !(count->key && bytes->key);
    bool has_room =
        console_width(out) >= (shows_change ? WIDTH_FOR_MEANINGS_OF_CHANGE : WIDTH_FOR_MEANINGS);
    bool is_sizes = listing == LISTING_SIZES;
    const struct column columns[MEMORY_COLUMN_COUNT] = {
        {"pid", NULL, COLUMN_INTEGER},
        {"snapshot_id_before", NULL, COLUMN_INTEGER},
        {"snapshot_id", NULL, COLUMN_INTEGER},
        {names->key, NULL, COLUMN_TEXT},
        {shown_if(is_sizes, "size"), NULL, COLUMN_BYTES},
        {count->key_before, shown_if(shows_before && count_changes, "Before"), COLUMN_COUNT},
        {count->key, shows_before && count_changes ? "After" : count->heading, COLUMN_COUNT},
        {count->key_delta, shown_if(count_changes, "Change"), COLUMN_COUNT_DELTA},
        {bytes->key_before, shown_if(shows_before && bytes_change, "Before"), COLUMN_BYTES},
        {bytes->key, shows_before && bytes_change ? "After" : bytes->heading, COLUMN_BYTES},
        {bytes->key_delta, shown_if(bytes_change, "Change"), COLUMN_BYTES_DELTA},
        {NULL, shown_if(listing == LISTING_PARTS && !shows_change, "Share"), COLUMN_PERCENT},
        {shown_if(is_sizes, "unowned_count"), shown_if(is_sizes, "No owner"), COLUMN_COUNT},
        {shown_if(listing == LISTING_OWNERS, "is_estimate"), NULL, COLUMN_FLAG},
        {NULL, names->heading, COLUMN_NAME},
        {NULL, shown_if(names->has_meanings && has_room, "What it is"), COLUMN_TEXT},
    };
    *table = (struct memory_table){
        .format = format, .listing = listing, .top = names->is_ranked ? top : SIZE_MAX};
    memcpy(table->columns, columns, sizeof columns);
    table->table = table_begin(out, format, table->columns, MEMORY_COLUMN_COUNT);
}

static void add_figure(struct table *table, const int64_t figures[MOMENT_COUNT])
{
    table_measured(table, figures[MOMENT_BEFORE]);
    table_measured(table, figures[MOMENT_NOW]);
    if (figures[MOMENT_BEFORE] == UNMEASURED || figures[MOMENT_NOW] == UNMEASURED)
        table_null(table);
    else
        table_integer(table, figures[MOMENT_NOW] - figures[MOMENT_BEFORE]);
}

static void add_label(const struct memory_table *table, const struct memory_line *line)
{
    char text[64];
    if (table->listing == LISTING_OWNERS) {
        table_text(table->table, plain_class(line->name).text);
    } else if (!line->name) {
        snprintf(text, sizeof text, "%s bytes", units_count(line->size).text);
        table_text(table->table, text);
    } else if (line->is_detail) {
        snprintf(text, sizeof text, "  %s", line->name);
        table_text(table->table, text);
    } else {
        table_text(table->table, line->name);
    }
}

static void add_row(const struct memory_table *table, int64_t pid,
                    const struct memory_state *states, const struct memory_line *line)
{
    struct table *rows = table->table;
    const struct memory_state *before = &states[MOMENT_BEFORE], *now = &states[MOMENT_NOW];
    table_measured(rows, pid);
    table_measured(rows, before->store ? before->snapshot.snapshot_id : UNMEASURED);
    table_integer(rows, now->snapshot.snapshot_id);
    table_text(rows, line->name);
    table_measured(rows, line->size);
    add_figure(rows, line->counts);
    add_figure(rows, line->bytes);
    table_real(rows,
               100 * (double)line->bytes[MOMENT_NOW] / (double)now->snapshot.working_set_bytes);
    table_measured(rows, line->unowned_count);
    table_integer(rows, true);
    add_label(table, line);
    table_text(rows, line->meaning);
}

static bool is_empty_detail(const struct memory_line *line)
{
    return line->is_detail && line->counts[MOMENT_BEFORE] <= 0 && line->counts[MOMENT_NOW] == 0;
}

void memory_table_add(struct memory_table *table, int64_t pid,
                      const struct memory_state states[MOMENT_COUNT],
                      const struct memory_lines *lines)
{
    for (size_t i = 0; i < lines->count && i < table->top; i++)
        if (table->format != FORMAT_TABLE || !is_empty_detail(&lines->items[i]))
            add_row(table, pid, states, &lines->items[i]);
    if (table->listing != LISTING_PARTS)
        return;
    char name[] = "working set";
    const struct memory_line total = {.name = name,
                                      .bytes = {states[MOMENT_BEFORE].snapshot.working_set_bytes,
                                                states[MOMENT_NOW].snapshot.working_set_bytes}};
    table_totals(table->table);
    add_row(table, pid, states, &total);
}
