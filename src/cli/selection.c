#include "cli/selection.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/console.h"
#include "base/units.h"
#include "cli/incomplete.h"
#include "cli/unnamed_classes.h"
#include "store/query.h"

enum { ENTRIES_NAMED = 6 };

/* The length of the entry's name if `text` is that, or goes on with an @; else 0. */
static size_t match_entry(const char *text, const char *entry)
{
    size_t length = strlen(entry);
    return strncmp(text, entry, length) == 0 && (!text[length] || text[length] == '@') ? length : 0;
}

/* Keeps only the entry that `*rest` starts with, if any, and moves past it. A whole name goes
 * before one without its folder. */
static void keep_named_entry(struct inputs *inputs, const char **rest)
{
    size_t chosen = 0, length = 0, matches = 0;
    for (int is_whole = 1; is_whole >= 0 && matches == 0; is_whole--) {
        for (size_t i = 0; i < inputs->count && inputs->items[i].entry; i++) {
            const char *entry = inputs->items[i].entry;
            size_t matched = match_entry(*rest, is_whole ? entry : basename(entry));
            if (matched && matches++ == 0) {
                chosen = i;
                length = matched;
            }
        }
    }
    if (matches == 1) {
        inputs_keep_one(inputs, chosen);
        *rest = (*rest)[length] ? *rest + length + 1 : NULL;
    }
}

bool select_refuse_several(const struct inputs *inputs, struct error *error)
{
    char list[600] = "";
    for (size_t i = 0; i < inputs->count && i <= ENTRIES_NAMED; i++) {
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i > 0 ? ", " : "",
                 i < ENTRIES_NAMED ? inputs->items[i].entry : "and more");
    }
    const struct input *first = &inputs->items[0];
    int path_length = (int)(strlen(first->name) - strlen(first->entry) - 1);
    return error_set(error,
                     "%.*s holds %zu files to read: %s; name one, as in '%s', or join them with "
                     "'heapdb import'",
                     path_length, first->name, inputs->count, list, first->name);
}

bool select_inputs(const char *operand, struct inputs *inputs, const char **id_or_label,
                   struct error *error)
{
    size_t length = input_path_length(operand);
    char *path = strndup(operand, length);
    *id_or_label = operand[length] ? operand + length + 1 : NULL;
    bool done = path ? inputs_find(path, inputs, error) : error_no_memory(error);
    free(path);
    if (done && *id_or_label)
        keep_named_entry(inputs, id_or_label);
    if (!done || !*id_or_label || inputs->count == 1)
        return done;
    select_refuse_several(inputs, error);
    inputs_close(inputs);
    return false;
}

bool select_whole_inputs(const char *operand, struct inputs *inputs, struct error *error)
{
    const char *id_or_label;
    if (!select_inputs(operand, inputs, &id_or_label, error))
        return false;
    if (!id_or_label)
        return true;
    inputs_close(inputs);
    return error_usage(error, "this command reads a whole file; leave out '@%s'", id_or_label);
}

bool select_open(struct input *input, enum snapshot_need need, struct store **store,
                 struct error *error)
{
    static const enum dump_depth depths[] = {[NEED_ANY] = DUMP_CENSUS,
                                             [NEED_CENSUS] = DUMP_CENSUS,
                                             [NEED_CENSUS_OR_MORE] = DUMP_FULL,
                                             [NEED_FULL] = DUMP_FULL,
                                             [NEED_CENSUS_OR_VALUES] = DUMP_VALUES};
    if (!input_open(input, depths[need], store, error))
        return false;
    /* Reading another tool's file has shown its note. */
    if (input->kind == FILE_RECORDING)
        warn_of_incomplete_snapshots(*store);
    warn_of_unnamed_classes(*store);
    return true;
}

/* Closes the inputs. */
static bool open_only_input(struct inputs *inputs, enum snapshot_need need, struct store **store,
                            struct error *error)
{
    bool done = inputs->count == 1 ? select_open(inputs->items, need, store, error)
                                   : select_refuse_several(inputs, error);
    inputs_close(inputs);
    return done;
}

bool select_file(const char *operand, enum snapshot_need need, struct store **store,
                 const char **id_or_label, struct error *error)
{
    struct inputs inputs;
    *store = NULL;
    return select_inputs(operand, &inputs, id_or_label, error) &&
           open_only_input(&inputs, need, store, error);
}

bool select_whole_file(const char *operand, enum snapshot_need need, struct store **store,
                       struct error *error)
{
    struct inputs inputs;
    *store = NULL;
    return select_whole_inputs(operand, &inputs, error) &&
           open_only_input(&inputs, need, store, error);
}

void select_close_file(struct store *store)
{
    struct error ignored;
    store_close(store, &ignored);
}

bool snapshot_serves(const struct snapshot *snapshot, enum snapshot_need need)
{
    if (need == NEED_FULL)
        return snapshot->is_full;
    return need == NEED_ANY || snapshot->total_bytes != UNMEASURED;
}

bool select_is_id(const char *text, int64_t *snapshot_id)
{
    struct error ignored;
    return units_parse_count(text, snapshot_id, &ignored);
}

/* Runs a query for one integer, which is UNMEASURED for no row. `parameter` may be NULL. */
static bool query_id(struct store *store, const char *sql, const char *parameter, int64_t *id,
                     struct error *error)
{
    return store_number(store, sql, parameter ? VALUES(sql_text(parameter)) : NO_VALUES, id, error);
}

#define LATEST(condition)                                                                          \
    "SELECT snapshot_id FROM snapshots WHERE " condition " ORDER BY snapshot_id DESC LIMIT 1"

static bool find_latest(struct store *store, enum snapshot_need need, int64_t *id,
                        struct error *error)
{
    const char *path = store_path(store);
    int64_t newest;
    if (!query_id(store, LATEST("1"), NULL, &newest, error) ||
        !query_id(store, need == NEED_FULL ? LATEST("is_full") : LATEST("total_bytes NOT NULL"),
                  NULL, id, error))
        return false;
    if (newest == UNMEASURED)
        return error_set(error, "%s has no snapshot yet; take one with 'heapdb collect'", path);
    if (*id == UNMEASURED && need == NEED_ANY)
        *id = newest;
    if (*id == UNMEASURED && need == NEED_FULL)
        return error_set(error, "%s has no full snapshot; take one with 'heapdb collect --full'",
                         path);
    if (*id == UNMEASURED)
        return error_set(error, "no snapshot of %s has live counts; take one with 'heapdb collect'",
                         path);
    if (*id < newest)
        console_note("using %s@%" PRId64 ", the latest %s; the newest is @%" PRId64, path, *id,
                     need == NEED_FULL ? "full snapshot" : "snapshot with live counts", newest);
    return true;
}

static bool find_named(struct store *store, const char *name, enum snapshot_need need, int64_t *id,
                       struct error *error)
{
    const char *path = store_path(store);
    int64_t namesakes = 1;
    if (select_is_id(name, id)) {
        if (!query_id(store, LATEST("snapshot_id = CAST(? AS INTEGER)"), name, id, error))
            return false;
    } else if (!query_id(store,
                         need == NEED_FULL ? "SELECT snapshot_id FROM snapshots WHERE label = ? "
                                             "ORDER BY is_full DESC, snapshot_id DESC LIMIT 1"
                                           : LATEST("label = ?"),
                         name, id, error) ||
               !query_id(store, "SELECT count(*) FROM snapshots WHERE label = ?", name, &namesakes,
                         error)) {
        return false;
    }
    if (*id == UNMEASURED)
        return error_set(error, "%s has no snapshot '%s'; 'heapdb list' shows its ids and labels",
                         path, name);
    if (namesakes > 1)
        console_note("%" PRId64 " snapshots are labelled '%s'; using %s@%" PRId64, namesakes, name,
                     path, *id);
    return true;
}

bool select_in_store(struct store *store, const char *id_or_label, enum snapshot_need need,
                     struct snapshot *snapshot, struct error *error)
{
    int64_t id;
    if (!(id_or_label ? find_named(store, id_or_label, need, &id, error)
                      : find_latest(store, need, &id, error)) ||
        !snapshot_get(store, id, snapshot, error))
        return false;
    if (snapshot_serves(snapshot, need))
        return true;
    if (need == NEED_FULL)
        return error_set(error,
                         "%s@%" PRId64 " is a census, without objects; take a full snapshot with "
                         "'heapdb collect --full'",
                         store_path(store), id);
    return error_set(error, "%s@%" PRId64 " has no live counts; choose another from 'heapdb list'",
                     store_path(store), id);
}

bool select_snapshot(const char *operand, enum snapshot_need need, struct selected *selected,
                     struct error *error)
{
    const char *id_or_label;
    if (select_file(operand, need, &selected->store, &id_or_label, error) &&
        select_in_store(selected->store, id_or_label, need, &selected->snapshot, error))
        return true;
    selected_close(selected);
    return false;
}

void selected_close(struct selected *selected)
{
    select_close_file(selected->store);
    selected->store = NULL;
}
