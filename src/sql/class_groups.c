#include "sql/class_groups.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "wire/varint.h"

/* A row is a varint of its step from the id before, times ROW_STEP, plus these flags. What differs
 * from the row before follows it. */
enum { ROW_HAS_SIZE = 1, ROW_HAS_REST = 2, ROW_STEP = 4, MAX_ROW_SIZE = 4 * VARINT_MAX_SIZE + 2 };

/* The rows of one name. */
struct group {
    uint8_t *bytes;
    size_t size, capacity;
    struct grouped_row last; /* that was packed */
};

struct class_groups {
    struct snapshot_pool *pool;
    int64_t first_id, last_id;
    size_t budget, held;

    uint32_t class_limit;
    uint32_t *group_of;   /* by class id */
    struct group *groups; /* by name; the first is for ids that have none, as NULL sorts first */
    uint32_t group_count;

    /* A pass over the snapshots gathers the groups from `current` up to `end`. It stops half way
     * only when one group alone is over the budget. */
    uint32_t current, end;
    bool is_half_way;
    int64_t next_snapshot_id;
    size_t next_chunk;

    const uint8_t *at, *stop; /* what is left of the current group's bytes */
    struct grouped_row row;
};

void lasting_names_free(struct lasting_names *names)
{
    for (size_t i = 0; i < names->count; i++)
        free(names->texts[i]);
    free((void *)names->texts);
    map_free(&names->numbers);
}

static const char *keep_name(struct lasting_names *names, const char *name, struct error *error)
{
    int64_t *number = map_insert(&names->numbers, name, strlen(name), error);
    if (!number)
        return NULL;
    if (*number == 0) {
        if (!array_reserve_sized((void **)&names->texts, &names->capacity, names->count + 1,
                                 sizeof(char *), error) ||
            !((names->texts[names->count] = strdup(name)) || error_no_memory(error)))
            return NULL;
        *number = (int64_t)++names->count;
    }
    return names->texts[*number - 1];
}

struct named_class {
    const char *name;
    uint32_t id;
};

/* As SQLite's BINARY collation does. */
static int by_name(const void *left, const void *right)
{
    return strcmp(((const struct named_class *)left)->name,
                  ((const struct named_class *)right)->name);
}

static bool make_groups(struct class_groups *groups, const struct class_catalog *catalog,
                        struct lasting_names *names, struct error *error)
{
    uint32_t limit = groups->class_limit = class_catalog_limit(catalog), count = 0;
    struct named_class *classes = calloc(limit, sizeof *classes);
    groups->group_of = calloc(limit, sizeof *groups->group_of);
    groups->groups = calloc(limit, sizeof *groups->groups);
    if (!classes || !groups->group_of || !groups->groups) {
        free(classes);
        return error_no_memory(error);
    }
    for (uint32_t id = 1; id < limit; id++) {
        const struct class_name *class = class_catalog_name(catalog, id);
        if (class)
            classes[count++] = (struct named_class){class->name, id};
    }
    qsort(classes, count, sizeof *classes, by_name);
    groups->group_count = 1;
    bool ok = true;
    for (uint32_t i = 0; ok && i < count; i++) {
        if (i == 0 || by_name(&classes[i - 1], &classes[i]) != 0) {
            struct grouped_row *row = &groups->groups[groups->group_count++].last;
            row->class = keep_name(names, classes[i].name, error);
            row->class_size = (int)strlen(classes[i].name);
            ok = row->class != NULL;
        }
        groups->group_of[classes[i].id] = groups->group_count - 1;
    }
    free(classes);
    return ok;
}

bool class_groups_open(struct snapshot_pool *pool, struct lasting_names *names, int64_t first_id,
                       int64_t last_id, size_t budget, struct class_groups **groups,
                       struct error *error)
{
    if (!(*groups = calloc(1, sizeof **groups)))
        return error_no_memory(error);
    **groups = (struct class_groups){
        .pool = pool, .first_id = first_id, .last_id = last_id, .budget = budget};
    /* Not an open snapshot's catalog, which lacks the classes that were stored since. */
    struct class_catalog *catalog;
    if (!class_catalog_load(pool->store, 0, &catalog, error))
        return false;
    bool ok = make_groups(*groups, catalog, names, error);
    class_catalog_free(catalog);
    return ok;
}

void class_groups_close(struct class_groups *groups)
{
    if (!groups)
        return;
    for (uint32_t i = 0; i < groups->group_count; i++)
        free(groups->groups[i].bytes);
    free(groups->groups);
    free(groups->group_of);
    free(groups);
}

static void empty_group(struct class_groups *groups, uint32_t index)
{
    struct group *group = &groups->groups[index];
    groups->held -= group->size;
    free(group->bytes);
    *group =
        (struct group){.last.class = group->last.class, .last.class_size = group->last.class_size};
}

/* Not `array_reserve`, which would touch the pages that no row has reached. */
static bool grow(struct group *group, struct error *error)
{
    size_t capacity = 2 * (group->capacity + MAX_ROW_SIZE);
    uint8_t *bytes = realloc(group->bytes, capacity);
    if (!bytes)
        return error_no_memory(error);
    group->bytes = bytes;
    group->capacity = capacity;
    return true;
}

/* Gives the row's size. An id may be below the one before, so steps count modulo 2^32. */
static size_t pack(struct group *group, int64_t snapshot_id, uint32_t id,
                   const struct object *object)
{
    struct grouped_row *last = &group->last;
    bool has_size = object->size != last->object.size;
    bool has_rest = snapshot_id != last->snapshot_id || object->class_id != last->object.class_id ||
                    object->generation != last->object.generation ||
                    object->space != last->object.space;
    uint8_t *start = group->bytes + group->size;
    uint64_t head = (uint64_t)(id - last->object_id) * ROW_STEP + (has_size ? ROW_HAS_SIZE : 0) +
                    (has_rest ? ROW_HAS_REST : 0);
    last->object_id = id;
    uint8_t *at = head < VARINT_SHORT_LIMIT ? varint_put_short(start, (uint32_t)head)
                                            : varint_put(start, head);
    if (has_size)
        at = varint_put(at, last->object.size = object->size);
    if (has_rest) {
        at = varint_put(varint_put(at, (uint64_t)snapshot_id), object->class_id);
        *at++ = object->generation;
        *at++ = object->space;
        last->snapshot_id = snapshot_id;
        last->object = *object;
    }
    group->size += (size_t)(at - start);
    return (size_t)(at - start);
}

/* Unchecked, as `pack` wrote it. */
static inline uint64_t unpack_number(const uint8_t **at)
{
    uint64_t number = **at & 0x7f;
    for (unsigned shift = 7; *(*at)++ & 0x80; shift += 7)
        number |= (uint64_t)(**at & 0x7f) << shift;
    return number;
}

bool class_groups_step(struct class_groups *groups)
{
    const uint8_t *at = groups->at;
    if (at == groups->stop)
        return false;
    struct grouped_row *row = &groups->row;
    uint64_t head = unpack_number(&at);
    row->object_id += (uint32_t)(head / ROW_STEP);
    if (head & ROW_HAS_SIZE)
        row->object.size = unpack_number(&at);
    if (head & ROW_HAS_REST) {
        row->snapshot_id = (int64_t)unpack_number(&at);
        row->object.class_id = (uint32_t)unpack_number(&at);
        row->object.generation = *at++;
        row->object.space = *at++;
    }
    groups->at = at;
    return true;
}

static bool gather_chunk(struct class_groups *groups, int64_t snapshot_id,
                         const struct object_chunk *chunk, struct error *error)
{
    /* Copies, which the compiler need not load again after each byte that is packed. */
    const struct class_groups known = *groups;
    const struct object_chunk rows = *chunk;
    size_t added = 0;
    bool ok = true;
    for (uint32_t i = 0; ok && i < rows.count; i++) {
        const struct object *object = &rows.objects[i];
        uint32_t index =
            object->class_id < known.class_limit ? known.group_of[object->class_id] : 0;
        if (index < known.current || index >= known.end)
            continue;
        struct group *group = &known.groups[index];
        ok = group->capacity - group->size >= MAX_ROW_SIZE || grow(group, error);
        if (ok)
            added += pack(group, snapshot_id, rows.first_id + i, object);
    }
    groups->held += added;
    return ok;
}

/* Starts a pass or goes on with one. The last groups make way, and wait for a later pass. */
static bool gather(struct class_groups *groups, struct error *error)
{
    if (!groups->is_half_way) {
        groups->end = groups->group_count;
        groups->next_snapshot_id = groups->first_id;
        groups->next_chunk = 0;
    }
    groups->is_half_way = true;
    while (groups->held <= groups->budget) {
        struct open_snapshot *snapshot;
        struct object_chunk chunk;
        if (!snapshot_pool_first(groups->pool, groups->next_snapshot_id, groups->last_id, &snapshot,
                                 error))
            return false;
        if (!snapshot) {
            groups->is_half_way = false;
            break;
        }
        int64_t snapshot_id = snapshot->snapshot.snapshot_id;
        if (!object_reader_objects(snapshot->reader, groups->next_chunk, &chunk, error) ||
            !gather_chunk(groups, snapshot_id, &chunk, error))
            return false;
        groups->next_snapshot_id = chunk.count ? snapshot_id : snapshot_id + 1;
        groups->next_chunk = chunk.count ? groups->next_chunk + 1 : 0;
        while (groups->held > groups->budget && groups->end > groups->current + 1)
            empty_group(groups, --groups->end);
    }
    return true;
}

/* Leaves `at` at `stop` only when no row is left. */
static bool find_more_rows(struct class_groups *groups, struct error *error)
{
    groups->at = groups->stop = NULL;
    while (groups->current < groups->group_count) {
        if (groups->current < groups->end) {
            empty_group(groups, groups->current);
            groups->current += !groups->is_half_way;
        }
        if (groups->current == groups->group_count)
            break;
        if ((groups->is_half_way || groups->current == groups->end) && !gather(groups, error))
            return false;
        const struct group *group = &groups->groups[groups->current];
        if (group->size > 0) {
            groups->at = group->bytes;
            groups->stop = group->bytes + group->size;
            groups->row = (struct grouped_row){.class = group->last.class,
                                               .class_size = group->last.class_size};
            return true;
        }
    }
    groups->row.object_id = 0;
    return true;
}

bool class_groups_next(struct class_groups *groups, const struct grouped_row **row,
                       struct error *error)
{
    *row = &groups->row;
    if (groups->at == groups->stop && !find_more_rows(groups, error))
        return false;
    class_groups_step(groups);
    return true;
}
