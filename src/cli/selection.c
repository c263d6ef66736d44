#include "cli/selection.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/console.h"
#include "base/units.h"
#include "cli/unnamed_classes.h"
#include "formats/input.h"
#include "store/query.h"

static bool exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 || errno == EACCES;
}

bool select_file(const char *operand, struct store **store, const char **id_or_label,
                 struct error *error)
{
    *store = NULL;
    *id_or_label = NULL;
    char *path = strdup(operand);
    if (!path)
        return error_no_memory(error);
    /* The longest path that exists wins, as both a path and a label may hold an @. */
    bool is_found = exists(path);
    for (char *at; !is_found && (at = strrchr(path, '@')) && at > path;) {
        *at = '\0';
        is_found = exists(path);
        if (is_found)
            *id_or_label = operand + (at - path) + 1;
    }
    bool done = input_open(is_found ? path : operand, store, error);
    free(path);
    if (done)
        warn_of_unnamed_classes(*store);
    else
        *store = NULL;
    return done;
}

bool select_whole_file(const char *operand, struct store **store, struct error *error)
{
    const char *id_or_label;
    if (!select_file(operand, store, &id_or_label, error))
        return false;
    if (!id_or_label)
        return true;
    select_close_file(*store);
    *store = NULL;
    return error_usage(error, "this command reads a whole file; leave out '@%s'", id_or_label);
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
    if (select_file(operand, &selected->store, &id_or_label, error) &&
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
