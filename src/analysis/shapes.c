#include "analysis/shapes.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"

enum { MAX_DEPTH = 96, MAX_STEPS = 1 << 20, MEMO_BITS = 14 };

struct step {
    uint32_t from, field, name;
};

/* A recent step by one snapshot's numbers, which spares nearly every object a look at names. */
struct memo {
    uint32_t from, from_class, to_class, to;
    int32_t slot;
};

const char *shapes_text(const struct shapes *shapes, uint32_t text)
{
    return map_key(&shapes->texts, text);
}

static bool intern(struct shapes *shapes, const char *text, uint32_t *id, struct error *error)
{
    int64_t *number = map_insert(&shapes->texts, text, strlen(text), error);
    if (!number)
        return false;
    if (*number == 0)
        *number = (int64_t)shapes->texts.count;
    *id = (uint32_t)(*number - 1);
    return true;
}

/* The shape that ends the first round, if this step ends a second one. Otherwise 0. */
static uint32_t end_of_first_round(const struct shapes *shapes, const struct step *step)
{
    struct step back[2 * LONGEST_CYCLE] = {*step};
    size_t count = 1;
    for (const struct shape *shape = &shapes->items[step->from];
         shape->depth > 1 && count < COUNT_OF(back); shape = &shapes->items[shape->parent])
        back[count++] = (struct step){shape->parent, shape->field, shape->name};
    for (size_t period = 2; 2 * period <= count; period++) {
        size_t same = 0;
        while (same < period && back[same].field == back[same + period].field &&
               back[same].name == back[same + period].name)
            same++;
        if (same == period)
            return back[period - 1].from;
    }
    return 0;
}

static bool take_step(struct shapes *shapes, struct step step, uint8_t root_kind, uint32_t *to,
                      struct error *error)
{
    uint16_t depth = shapes->items[step.from].depth;
    bool is_remainder = depth > 1 && (depth >= MAX_DEPTH || shapes->steps.count >= MAX_STEPS) &&
                        !map_find(&shapes->steps, &step, sizeof step);
    if (is_remainder) {
        if (!intern(shapes, "...", &step.name, error))
            return false;
        step.field = step.name;
    }
    int64_t *known = map_insert(&shapes->steps, &step, sizeof step, error);
    if (!known)
        return false;
    if (*known == 0)
        *known = end_of_first_round(shapes, &step);
    if (*known == 0) {
        if (!array_reserve(&shapes->items, &shapes->capacity, shapes->count + 1, error))
            return false;
        *known = (int64_t)shapes->count;
        shapes->items[shapes->count++] = (struct shape){.parent = step.from,
                                                        .field = step.field,
                                                        .name = step.name,
                                                        .depth = (uint16_t)(depth + 1),
                                                        .root_kind = root_kind,
                                                        .is_remainder = is_remainder};
    }
    *to = (uint32_t)*known;
    return true;
}

static bool step_by_name(struct shapes *shapes, uint32_t from, const char *field, const char *class,
                         uint32_t *to, struct error *error)
{
    struct step step = {.from = from};
    if (!intern(shapes, field, &step.field, error) || !intern(shapes, class, &step.name, error))
        return false;
    const struct shape *shape = &shapes->items[from];
    *to = from;
    return shape->is_remainder || (shape->depth > 1 && shape->name == step.name) ||
           take_step(shapes, step, shape->root_kind, to, error);
}

static bool find_holder(struct shapes *shapes, const struct heap *heap, uint32_t id,
                        uint32_t *holder, struct error *error)
{
    const struct root *root = heap_root_of(heap, id);
    bool is_unnamed = root && shapes->names_only_statics && root->kind > ROOT_THREAD_STATIC;
    struct label label =
        is_unnamed ? root_label(&(struct root){.kind = root->kind}) : heap_holder_label(heap, id);
    struct step step = {0};
    return intern(shapes, label.text, &step.name, error) &&
           take_step(shapes, step, (uint8_t)(root ? root->kind : ROOT_KIND_COUNT), holder, error);
}

static bool fill_memo(struct shapes *shapes, const struct heap *heap, uint32_t id,
                      struct memo *memo, struct error *error)
{
    uint32_t parent = heap->paths.parents[id], holder;
    const char *class = heap_class_of(heap, id);
    if (parent)
        return step_by_name(shapes, memo->from,
                            heap_field_label(heap, parent, memo->slot, FIELD_ANY_INDEX).text, class,
                            &memo->to, error);
    return find_holder(shapes, heap, id, &holder, error) &&
           step_by_name(shapes, holder, "", class, &memo->to, error);
}

static bool assign_one(struct shapes *shapes, const struct heap *heap, uint32_t id,
                       struct memo *memos, uint32_t *shape_ids, struct error *error)
{
    uint32_t parent = heap->paths.parents[id];
    int32_t via = heap->paths.via[id];
    struct memo key = {
        .from = shape_ids[parent],
        .from_class = parent ? heap->class_ids[parent] : bits_get(heap->frozen, id),
        .to_class = heap->class_ids[id],
        .slot = parent ? heap_slot_in_any_element(heap, parent, via) : via,
    };
    uint64_t hash = ((uint64_t)key.from << 40 ^ (uint64_t)key.to_class << 16 ^ (uint32_t)key.slot) *
                    UINT64_C(0x9e3779b97f4a7c15);
    struct memo *memo = &memos[hash >> (64 - MEMO_BITS)];
    if (memo->from != key.from || memo->from_class != key.from_class ||
        memo->to_class != key.to_class || memo->slot != key.slot) {
        *memo = key;
        if (!fill_memo(shapes, heap, id, memo, error))
            return false;
    }
    shape_ids[id] = memo->to;
    return true;
}

static bool assign_all(struct shapes *shapes, const struct heap *heap, const uint64_t *needed,
                       struct memo *memos, uint32_t *shape_ids, struct error *error)
{
    const uint32_t *order = heap->paths.order, *parents = heap->paths.parents;
    const uint32_t *class_ids = heap->class_ids;
    for (uint32_t i = 0, count = heap->object_count; i < count; i++) {
        uint32_t id = order[i];
        if (needed && !bits_get(needed, id))
            continue;
        uint32_t parent = parents[id], from = shape_ids[parent];
        /* Such hops make no step, and so need no memo. */
        if (parent && (class_ids[parent] == class_ids[id] || shapes->items[from].is_remainder))
            shape_ids[id] = from;
        else if (!assign_one(shapes, heap, id, memos, shape_ids, error))
            return false;
    }
    return true;
}

bool shapes_assign(struct shapes *shapes, const struct heap *heap, const uint64_t *needed,
                   uint32_t **shape_ids, struct error *error)
{
    *shape_ids = NULL;
    if (!array_reserve(&shapes->items, &shapes->capacity, 1, error))
        return false;
    shapes->count += shapes->count == 0;
    uint32_t *ids = memory_array((size_t)heap->object_count + 1, sizeof *ids);
    struct memo *memos = calloc(1 << MEMO_BITS, sizeof *memos);
    bool ok = (ids && memos) || error_no_memory(error);
    ok = ok && assign_all(shapes, heap, needed, memos, ids, error);
    free(memos);
    if (ok)
        *shape_ids = ids;
    else
        free(ids);
    return ok;
}

void shapes_free(struct shapes *shapes)
{
    free(shapes->items);
    map_free(&shapes->texts);
    map_free(&shapes->steps);
}
