/* Down any path, objects are as many as before up to some point, and multiply beyond it. The last
 * steady object is the holder, or if that is an array, the collection that owns it. A holder is
 * charged with all that lies between it and the next holders, so each byte has exactly one, and
 * two leaks under one root stay apart. */
#include "analysis/leak_holders.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/growth.h"
#include "analysis/ranking.h"
#include "base/array.h"

enum { MINOR_SHARE = 10 }; /* a path is not followed for less than this part of the growth */

struct node {
    uint32_t holder;
    uint32_t heaviest; /* the child with the same holder that grew most, or 0 */
    int64_t growth;    /* with its descendants of the same holder */
    bool piles_up;     /* it multiplies, or an ancestor does */
    uint32_t series;   /* 1 + its row of `bytes`, if it is a holder that grew */
};

struct hunt {
    struct growth growth;
    struct node *nodes;                    /* by shape */
    int64_t (*bytes)[LEAKS_MAX_SNAPSHOTS]; /* of each holder that grew */
    uint8_t last_judged_kind;              /* holders of later kinds are not comparable */
    size_t count;                          /* of snapshots */
};

static const char *class_of(const struct hunt *hunt, uint32_t shape)
{
    return shapes_text(&hunt->growth.shapes, hunt->growth.shapes.items[shape].name);
}

/* How much a class's name tells the reader about where to look. */
enum interest { OF_PLUMBING, OF_THE_FRAMEWORK, OF_THE_PROGRAM };

static bool starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static enum interest interest_of(const struct hunt *hunt, uint32_t shape)
{
    static const char *const framework[] = {"System.", "Microsoft.", "Mono.", "Interop+"};
    const char *class = class_of(hunt, shape);
    if (class_is_array(class) || starts_with(class, "System.Collections.") ||
        hunt->growth.shapes.items[shape].is_remainder)
        return OF_PLUMBING;
    for (size_t i = 0; i < COUNT_OF(framework); i++)
        if (starts_with(class, framework[i]))
            return OF_THE_FRAMEWORK;
    return OF_THE_PROGRAM;
}

/* One that is made on first use, and stays as it is, does not multiply. */
static bool multiplies(const struct hunt *hunt, uint32_t shape)
{
    uint32_t first = 0;
    for (size_t i = 0; i + 1 < hunt->count && first == 0; i++)
        first = growth_at(&hunt->growth, i, shape).count;
    return growth_at(&hunt->growth, hunt->count - 1, shape).count > (first ? first : 1);
}

static void find_holders(struct hunt *hunt)
{
    const struct shapes *shapes = &hunt->growth.shapes;
    struct node *nodes = hunt->nodes;
    for (uint32_t id = 1; id < shapes->count; id++) {
        const struct node *parent = &nodes[shapes->items[id].parent];
        bool is_root = shapes->items[id].depth == 1;
        nodes[id].piles_up = parent->piles_up || multiplies(hunt, id);
        bool holds = is_root || !(nodes[id].piles_up || class_is_array(class_of(hunt, id)));
        nodes[id].holder = holds ? id : parent->holder;
    }
    for (uint32_t id = (uint32_t)shapes->count - 1; id > 0; id--) {
        struct node *parent = &nodes[shapes->items[id].parent];
        nodes[id].growth += growth_of(&hunt->growth, id);
        if (nodes[id].holder == id)
            continue;
        parent->growth += nodes[id].growth;
        if (nodes[id].growth > nodes[parent->heaviest].growth)
            parent->heaviest = id;
    }
}

static bool is_judged(const struct hunt *hunt, uint32_t shape)
{
    return hunt->growth.shapes.items[shape].root_kind <= hunt->last_judged_kind;
}

static bool add_up_holders(struct hunt *hunt, int64_t min_growth, struct error *error)
{
    uint32_t grown = 0;
    for (uint32_t id = 1; id < hunt->growth.shapes.count; id++)
        if (hunt->nodes[id].holder == id && hunt->nodes[id].growth >= min_growth &&
            hunt->nodes[id].growth > 0 && is_judged(hunt, id))
            hunt->nodes[id].series = ++grown;
    hunt->bytes = memory_array(grown, sizeof *hunt->bytes);
    if (!hunt->bytes)
        return error_no_memory(error);
    for (uint32_t id = 1; id < hunt->growth.shapes.count; id++) {
        uint32_t series = hunt->nodes[hunt->nodes[id].holder].series;
        for (size_t i = 0; series && i < hunt->count; i++)
            hunt->bytes[series - 1][i] += growth_at(&hunt->growth, i, id).bytes;
    }
    return true;
}

/* Follows the growth down from a holder. `*item` is what to name: the first of the most telling
 * classes that pile up, or else an array that got longer. */
static uint32_t follow_growth(const struct hunt *hunt, uint32_t holder, uint32_t *item)
{
    const struct node *nodes = hunt->nodes;
    uint32_t end = holder;
    *item = holder;
    for (uint32_t next; (next = nodes[end].heaviest); end = next) {
        if (nodes[end].piles_up && nodes[next].growth < nodes[holder].growth / MINOR_SHARE)
            break;
        if (!nodes[*item].piles_up || interest_of(hunt, next) > interest_of(hunt, *item))
            *item = next;
    }
    return end;
}

static bool is_declared(const char *field)
{
    return *field && strcmp(field, "<dependent>") != 0 && strcmp(field, "<loader>") != 0;
}

/* The last of the most telling fields on the way to what piles up. */
static bool name_field(const struct hunt *hunt, uint32_t item, char **field, struct error *error)
{
    const struct shapes *shapes = &hunt->growth.shapes;
    const struct shape *best = NULL;
    for (const struct shape *shape = &shapes->items[item]; shape->depth > 2;
         shape = &shapes->items[shape->parent])
        if (!hunt->nodes[shape->parent].piles_up &&
            is_declared(shapes_text(shapes, shape->field)) &&
            interest_of(hunt, shape->parent) >
                (best ? interest_of(hunt, best->parent) : OF_PLUMBING))
            best = shape;
    if (!best || asprintf(field, "%s.%s", class_of(hunt, best->parent),
                          shapes_text(shapes, best->field)) >= 0)
        return true;
    *field = NULL;
    return error_no_memory(error);
}

static bool describe(const struct hunt *hunt, uint32_t holder, struct leak_suspect *suspect,
                     struct error *error)
{
    const struct shapes *shapes = &hunt->growth.shapes;
    size_t last = hunt->count - 1;
    uint32_t item, end = follow_growth(hunt, holder, &item);
    memcpy(suspect->bytes, hunt->bytes[hunt->nodes[holder].series - 1], sizeof suspect->bytes);
    for (uint32_t id = holder; id < shapes->count; id++)
        if (hunt->nodes[id].holder == holder && shapes->items[id].name == shapes->items[item].name)
            for (size_t i = 0; i <= last; i++)
                suspect->counts[i] += growth_at(&hunt->growth, i, id).count;
    suspect->growth_bytes = suspect->bytes[last] - suspect->bytes[0];
    suspect->growth_count = suspect->counts[last] - suspect->counts[0];
    suspect->class = strdup(class_of(hunt, item));
    return (suspect->class || error_no_memory(error)) &&
           name_field(hunt, item, &suspect->field, error) &&
           path_to(hunt->growth.last, growth_at(&hunt->growth, last, end).example, FIELD_ANY_INDEX,
                   &suspect->path, error);
}

static bool add_suspects(const struct hunt *hunt, int64_t min_growth, size_t top,
                         struct leak_report *report, struct error *error)
{
    struct ranking ranking = {.top = top};
    bool ok = true;
    for (uint32_t id = 1; ok && id < hunt->growth.shapes.count; id++) {
        const struct node *node = &hunt->nodes[id];
        if (node->series && keeps_growing(hunt->bytes[node->series - 1], hunt->count, min_growth))
            ok = ranking_offer(&ranking, id, (uint64_t)node->growth, error);
    }
    ranking_settle(&ranking);
    report->left_out = ranking.offered - ranking.count;
    ok = ok && array_reserve(&report->suspects, &report->suspect_capacity, ranking.count, error);
    for (size_t i = 0; ok && i < ranking.count; i++)
        ok = describe(hunt, ranking.items[i].id, &report->suspects[report->suspect_count++], error);
    free(ranking.items);
    return ok;
}

/* Snapshots with and without all roots agree only on statics. What no root reaches is alive only
 * when a full collection has just spared it. */
static uint8_t last_comparable_kind(const struct leak_input *inputs, size_t count,
                                    bool *is_complete)
{
    size_t complete = 0, collected = 0;
    for (size_t i = 0; i < count; i++) {
        complete += inputs[i].snapshot->has_all_roots;
        collected += inputs[i].snapshot->after_full_gc;
    }
    *is_complete = complete == count || (complete == 0 && collected == count);
    if (complete > 0 && complete < count)
        return ROOT_THREAD_STATIC;
    return complete == 0 && collected == count ? ROOT_KIND_COUNT : ROOT_OTHER;
}

static struct memory_change measure_undecided(const struct hunt *hunt)
{
    struct memory_change change = {0, 0};
    for (uint32_t id = 1; id < hunt->growth.shapes.count; id++) {
        if (!is_judged(hunt, id)) {
            change.before += growth_at(&hunt->growth, 0, id).bytes;
            change.after += growth_at(&hunt->growth, hunt->count - 1, id).bytes;
        }
    }
    return change;
}

bool leak_holders_find(const struct leak_input *inputs, int64_t min_growth, size_t top,
                       struct leak_report *report, struct error *error)
{
    bool is_complete;
    struct hunt hunt = {.count = report->compared_count};
    hunt.last_judged_kind = last_comparable_kind(inputs, hunt.count, &is_complete);
    bool ok = growth_measure(inputs, hunt.count, &hunt.growth, error);
    hunt.nodes = memory_array(hunt.growth.shapes.count, sizeof *hunt.nodes);
    ok = ok && (hunt.nodes || error_no_memory(error));
    if (ok)
        find_holders(&hunt);
    ok = ok && add_up_holders(&hunt, min_growth, error) &&
         add_suspects(&hunt, min_growth, top, report, error);
    if (ok && !is_complete)
        report->undecided = measure_undecided(&hunt);
    free(hunt.bytes);
    free(hunt.nodes);
    growth_free(&hunt.growth);
    return ok;
}
