#include "analysis/holders/owners.h"

#include <stdlib.h>

/* By so many instances, a class's count can move with the requests in flight. */
enum { WOBBLE = 8 };

static bool count_instances(struct growth *growth, size_t at, struct error *error)
{
    const struct scene *scene = &growth->scene;
    const struct standing *standing = &scene->standing;
    uint32_t limit = class_catalog_limit(scene->heap->catalog);
    struct class_sum *alive = memory_array(2 * (size_t)limit, sizeof *alive);
    if (!alive)
        return error_no_memory(error);
    struct class_sum *conservative = alive + limit;
    columns_sum(&scene->columns, standing->alive, standing->alive, alive);
    columns_sum(&scene->columns, standing->conservative, standing->alive, conservative);
    for (uint32_t id = 0; id < limit; id++) {
        struct growth_class *class = &growth->classes[scene->classes[id]];
        class->counts[at] += alive[id].count;
        class->precise_counts[at] += alive[id].count - conservative[id].count;
    }
    free(alive);
    return true;
}

bool owners_count(struct growth *growth, size_t at, struct error *error)
{
    const struct scene *scene = &growth->scene;
    if (!count_instances(growth, at, error))
        return false;
    if (at != 0 && at + 1 != growth->snapshot_count)
        return true;
    for (size_t i = 0; i < scene->heap->root_count; i++) {
        const struct root *root = &scene->heap->roots[i];
        if (root->kind != ROOT_STATIC)
            continue;
        uint32_t holder = growth_root_holder(growth, root, error);
        if (!holder)
            return false;
        growth->holders[holder].root_counts[at != 0]++;
    }
    return true;
}

static void choose_owner(struct growth_class *class, const uint32_t *counts, size_t count)
{
    /* A singleton may be made only on first use. */
    size_t start = 0;
    while (start < count && counts[start] == 0)
        start++;
    if (class->kind <= CLASS_PLUMBING || start + 2 > count || (start && counts[start] > WOBBLE))
        return;
    uint32_t first = counts[start], last = counts[count - 1], most = first;
    bool ever_falls = false;
    for (size_t i = start + 1; i < count; i++) {
        if (counts[i] == 0)
            return;
        ever_falls |= counts[i] < counts[i - 1];
        most = counts[i] > most ? counts[i] : most;
    }
    /* What was freed should show under what held it, so a class that dwindles is no owner. */
    class->is_owner = last <= first + (ever_falls ? WOBBLE : 0) &&
                      (uint64_t)last + WOBBLE + first / WOBBLE >= first;
    class->is_single = class->is_owner && most == 1;
}

/* What tells whether a class could be a list's node or its head. */
struct link_class {
    uint64_t count;
    uint64_t within; /* references between its own instances */
    bool is_array;
    bool is_source; /* the next scan looks at its references */
};

struct links {
    struct growth *growth;
    struct link_class *classes;
    struct map to_heads; /* counts of references, by the classes of a node and a head */
    struct error *error;
};

typedef bool reference_visitor(struct links *links, uint32_t from_class, uint32_t to_class);

static inline __attribute__((always_inline)) bool visit_references(struct links *links,
                                                                   reference_visitor *visit)
{
    const struct growth *growth = links->growth;
    const struct columns *columns = &growth->scene.columns;
    for (uint32_t id = 0; bits_advance(growth->scene.standing.alive, columns->object_count, &id);) {
        uint32_t class = growth_class_id(growth, id);
        if (!links->classes[class].is_source)
            continue;
        for (struct ref_range refs = columns_refs(columns, id); refs.at < refs.end; refs.at++) {
            __builtin_prefetch(
                &columns->objects[columns_later_target(columns, refs.at, 2 * PREFETCH_DISTANCE)]);
            if (!visit(links, class, growth_class_id(growth, columns->targets[refs.at])))
                return false;
        }
    }
    return true;
}

static bool count_within(struct links *links, uint32_t from_class, uint32_t to_class)
{
    links->classes[from_class].within += from_class == to_class;
    return true;
}

static bool count_to_head(struct links *links, uint32_t node, uint32_t head)
{
    if (node == head || 4 * links->classes[head].count > links->classes[node].count ||
        links->classes[head].is_array)
        return true;
    const uint32_t ends[] = {node, head};
    int64_t *count = map_insert(&links->to_heads, ends, sizeof ends, links->error);
    return count && ++*count;
}

static bool most_point_at(const struct links *links, uint32_t node, uint32_t head)
{
    const int64_t *count = map_find(&links->to_heads, (uint32_t[]){node, head}, 2 * sizeof node);
    return count && 2 * (uint64_t)*count >= links->classes[node].count;
}

static bool note_list(struct links *links, uint32_t head, uint32_t node)
{
    if (!most_point_at(links, node, head))
        return true;
    const uint32_t ends[] = {head, node};
    links->growth->classes[node].is_list_node = true;
    return map_insert(&links->growth->list_heads, ends, sizeof ends, links->error);
}

/* Most nodes point at a neighbour, most point at a head, and a head points back at some. */
static bool find_lists(struct links *links, size_t class_count)
{
    struct link_class *classes = links->classes;
    visit_references(links, count_within);
    for (size_t class = 1; class <= class_count; class ++)
        classes[class].is_source = 2 * classes[class].within >= classes[class].count;
    if (!visit_references(links, count_to_head))
        return false;
    for (size_t class = 1; class <= class_count; class ++)
        classes[class].is_source = false;
    for (size_t i = 0; i < links->to_heads.count; i++) {
        const uint32_t *ends = map_key(&links->to_heads, i);
        classes[ends[1]].is_source |= most_point_at(links, ends[0], ends[1]);
    }
    return visit_references(links, note_list);
}

static bool choose_list_nodes(struct growth *growth, struct error *error)
{
    size_t class_count = growth->class_names.count;
    struct links links = {.growth = growth,
                          .classes = memory_array(class_count + 1, sizeof *links.classes),
                          .error = error};
    if (!links.classes)
        return error_no_memory(error);
    for (uint32_t class = 1; class <= class_count; class ++)
        links.classes[class] =
            (struct link_class){.count = growth->classes[class].counts[growth->snapshot_count - 1],
                                .is_array = class_is_array(growth_class_name(growth, class)),
                                .is_source = true};
    bool ok = find_lists(&links, class_count);
    free(links.classes);
    map_free(&links.to_heads);
    return ok;
}

/* A semaphore's waiters form such a list, but do not point back at it. Any wait that is in flight
 * leads into it. */
static bool add_semaphore_list(struct growth *growth, struct error *error)
{
    const uint32_t ends[] = {growth_class_named(growth, "System.Threading.SemaphoreSlim"),
                             growth_class_named(growth, "System.Threading.SemaphoreSlim+TaskNode")};
    if (!ends[0] || !ends[1])
        return true;
    growth->classes[ends[1]].is_list_node = growth->classes[ends[1]].is_waiter = true;
    return map_insert(&growth->list_heads, ends, sizeof ends, error);
}

static bool points_at(const struct columns *columns, uint32_t from, uint32_t to)
{
    for (struct ref_range refs = columns_refs(columns, from); refs.at < refs.end; refs.at++)
        if (columns->targets[refs.at] == to)
            return true;
    return false;
}

/* A snapshot does not say which class declares a field. But where a library's object and the user's
 * point straight at each other, as a DbContext and its change tracker do, a base class joined them.
 */
static void note_library_bases(struct growth *growth)
{
    const struct columns *columns = &growth->scene.columns;
    for (uint32_t id = 1; id <= columns->object_count; id++) {
        struct growth_class *class = &growth->classes[growth_class_id(growth, id)];
        if (!class->is_single || class->kind != CLASS_OWN)
            continue;
        for (struct ref_range refs = columns_refs(columns, id); refs.at < refs.end; refs.at++) {
            uint32_t target = columns->targets[refs.at];
            enum class_kind kind = growth_class_of(growth, target)->kind;
            class->extends_library |= (kind == CLASS_FRAMEWORK || kind == CLASS_THIRD_PARTY) &&
                                      points_at(columns, target, id);
        }
    }
}

bool owners_choose(struct growth *growth, struct error *error)
{
    for (size_t id = 1; id <= growth->class_names.count; id++) {
        struct growth_class *class = &growth->classes[id];
        choose_owner(class, class->counts, growth->snapshot_count);
        /* Dead instances that stale words point at must not take a holder's name away. */
        class->must_be_precise = !class->is_owner;
        if (class->must_be_precise)
            choose_owner(class, class->precise_counts, growth->snapshot_count);
    }
    note_library_bases(growth);
    return choose_list_nodes(growth, error) && add_semaphore_list(growth, error);
}

bool owners_is_side_door(const struct growth *growth, uint32_t from_class, uint32_t to_class)
{
    const uint32_t ends[] = {from_class, to_class};
    return growth->classes[to_class].is_list_node && from_class != to_class &&
           !map_find(&growth->list_heads, ends, sizeof ends);
}
