#include "analysis/growth.h"

#include <stdlib.h>
#include <string.h>

static bool measure_last(struct growth *growth, struct error *error)
{
    const struct heap *heap = growth->last;
    uint32_t *shape_ids;
    if (!shapes_assign(&growth->shapes, heap, NULL, &shape_ids, error))
        return false;
    struct shape_figure *figures = memory_array(growth->shapes.count, sizeof *figures);
    for (uint32_t i = 0; figures && i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i];
        struct shape_figure *figure = &figures[shape_ids[id]];
        figure->bytes += (int64_t)heap->sizes[id];
        figure->count++;
        figure->example = id;
    }
    free(shape_ids);
    growth->shape_counts[growth->snapshot_count] = growth->shapes.count;
    growth->figures[growth->snapshot_count++] = figures;
    return figures || error_no_memory(error);
}

bool growth_measure(const struct leak_input *inputs, size_t input_count, struct growth *growth,
                    struct error *error)
{
    *growth = (struct growth){.shapes.names_only_statics = true};
    for (size_t i = 0; i < input_count; i++) {
        heap_close(growth->last);
        if (!heap_open(inputs[i].store, inputs[i].snapshot, HEAP_OBJECTS, &growth->last, error) ||
            !measure_last(growth, error))
            return false;
    }
    return true;
}

struct shape_figure growth_at(const struct growth *growth, size_t snapshot, uint32_t shape)
{
    return shape < growth->shape_counts[snapshot] ? growth->figures[snapshot][shape]
                                                  : (struct shape_figure){0};
}

int64_t growth_of(const struct growth *growth, uint32_t shape)
{
    return growth_at(growth, growth->snapshot_count - 1, shape).bytes -
           growth_at(growth, 0, shape).bytes;
}

void growth_free(struct growth *growth)
{
    for (size_t i = 0; i < growth->snapshot_count; i++)
        free(growth->figures[i]);
    shapes_free(&growth->shapes);
    heap_close(growth->last);
}

bool growth_by_holder(const struct growth *growth, struct holder_change **changes,
                      struct error *error)
{
    const struct shapes *shapes = &growth->shapes;
    const char *garbage = unreached_label(&(struct snapshot){.has_all_roots = true});
    *changes = memory_array(shapes->count, sizeof **changes);
    if (!*changes)
        return error_no_memory(error);
    for (uint32_t id = 1; id < shapes->count; id++) {
        uint32_t holder = id;
        while (shapes->items[holder].depth > 1)
            holder = shapes->items[holder].parent;
        if (strcmp(shapes_text(shapes, shapes->items[holder].name), garbage) == 0)
            continue;
        struct holder_change *change = &(*changes)[holder];
        for (size_t side = 0; side < 2; side++) {
            struct shape_figure figure = growth_at(growth, side * (growth->snapshot_count - 1), id);
            change->bytes[side] += figure.bytes;
            change->counts[side] += figure.count;
        }
        if (llabs(growth_of(growth, id)) >= llabs(growth_of(growth, change->changed_most)))
            change->changed_most = id;
    }
    return true;
}

/* Does the value at `to`, and each one after it, lie well above all those up to `from`? */
static bool rises_for_good(const int64_t *values, size_t count, size_t from, size_t to,
                           int64_t rise)
{
    int64_t before = values[from], after = values[to];
    for (size_t i = from; i > 0 && to + 1 == count; i--)
        before = values[i - 1] > before ? values[i - 1] : before;
    for (size_t i = to + 1; i < count; i++)
        after = values[i] < after ? values[i] : after;
    return after > before && after - before >= rise;
}

/* The first third may be a warm-up, so only the other two have to rise. */
bool keeps_growing(const int64_t *values, size_t count, int64_t min_growth)
{
    size_t last = count - 1, third = last < 3 ? 1 : (last + 1) / 3;
    if (values[last] <= values[0] || values[last] - values[0] < min_growth)
        return false;
    if (last < 2)
        return true;
    size_t middle = last - third, rises = 0;
    for (size_t i = middle; i < last; i++)
        rises += values[i + 1] - values[i] > min_growth / 4 / (int64_t)last;
    return 2 * rises >= third &&
           rises_for_good(values, count, middle - third, middle, min_growth / 4) &&
           rises_for_good(values, count, middle, last, min_growth / 4);
}
