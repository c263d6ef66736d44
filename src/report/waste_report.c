#include "report/waste_report.h"

#include <string.h>

#include "base/array.h"
#include "base/console.h"
#include "report/path_report.h"
#include "report/plain_names.h"

enum { WIDEST_SUBJECT = 100 };

static const struct {
    const char *key, *title;
    const char *one, *several; /* between a finding's count and its subject */
} kinds[WASTE_KIND_COUNT] = {
    [WASTE_DUPLICATE_STRINGS] = {"duplicate strings", "Duplicate strings", "copy of", "copies of"},
    [WASTE_SPARSE_ARRAYS] = {"sparse arrays", "Sparse or oversized arrays and collections",
                             "mostly empty", "mostly empty"},
    [WASTE_EVENT_HANDLERS] = {"event handlers", "Objects kept only by event handlers", "subscribed",
                              "subscribed"},
    [WASTE_FINALIZER_BACKLOG] = {"finalizer backlog", "Finalizer backlog", "waiting", "waiting"},
    [WASTE_LARGE_OBJECT_GAPS] = {"large object heap fragmentation",
                                 "Large object heap fragmentation", "gap before", "gaps before"},
    [WASTE_PINNING] = {"pinning", "Pinned objects in the moving heap", "pinned", "pinned"},
};

static struct label subject_of(const struct waste *waste, size_t kind, bool is_full)
{
    struct string_value string = {.text = waste->subject,
                                  .text_size = (uint32_t)strlen(waste->subject)};
    if (kind == WASTE_DUPLICATE_STRINGS)
        return string_start(&string, WIDEST_SUBJECT);
    return is_full ? label_of("%s", waste->subject)
                   : label_within(plain_class(waste->subject), WIDEST_SUBJECT);
}

static void print_list(FILE *out, size_t kind, const struct waste_list *list, bool is_full)
{
    if (list->unknown) {
        console_line(out, "%s: not known, as %s.", kinds[kind].title, list->unknown);
        return;
    }
    console_heading(out, "%s: %s", kinds[kind].title,
                    list->bytes ? units_size((int64_t)list->bytes).text : "none");
    uint64_t shown = 0;
    for (size_t i = 0; i < list->count; i++) {
        const struct waste *waste = &list->items[i];
        struct label generation = {""};
        if (waste->generation != GENERATION_UNKNOWN)
            generation = label_of(" of generation %d", waste->generation);
        console_line(out, "  %s in %s %s %s%s", units_size((int64_t)waste->bytes).text,
                     units_count((int64_t)waste->count).text,
                     waste->count == 1 ? kinds[kind].one : kinds[kind].several,
                     subject_of(waste, kind, is_full).text, generation.text);
        path_print(out, &waste->path, 4, is_full);
        shown += waste->bytes;
    }
    if (list->bytes > shown)
        console_line(out, "  %s in smaller findings; --top 0 --min-size 0 shows all.",
                     units_size((int64_t)(list->bytes - shown)).text);
}

bool waste_report_print(FILE *out, const struct waste_report *report, enum table_format format,
                        bool is_full, struct error *error)
{
    static const struct column columns[] = {
        {"kind", NULL, COLUMN_TEXT},
        {"bytes", NULL, COLUMN_BYTES},
        {"count", NULL, COLUMN_COUNT},
        {"subject", NULL, COLUMN_TEXT},
        PATH_COLUMNS,
        {"generation", NULL, COLUMN_INTEGER},
    };
    if (format == FORMAT_TABLE) {
        for (size_t kind = 0; kind < WASTE_KIND_COUNT; kind++) {
            putc('\n', out);
            print_list(out, kind, &report->lists[kind], is_full);
        }
        return console_flush(out, error);
    }
    struct table *table = table_begin(out, format, columns, COUNT_OF(columns));
    bool ok = true;
    for (size_t kind = 0; kind < WASTE_KIND_COUNT; kind++) {
        const struct waste_list *list = &report->lists[kind];
        if (list->unknown)
            console_note("%s: not known, as %s", kinds[kind].key, list->unknown);
        for (size_t i = 0; ok && i < list->count; i++) {
            table_text(table, kinds[kind].key);
            table_integer(table, (int64_t)list->items[i].bytes);
            table_integer(table, (int64_t)list->items[i].count);
            table_text(table, list->items[i].subject);
            ok = path_cells(table, &list->items[i].path, error);
            int generation = list->items[i].generation;
            table_measured(table, generation == GENERATION_UNKNOWN ? UNMEASURED : generation);
        }
    }
    return table_finish(table, ok, error);
}
