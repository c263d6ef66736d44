#include "analysis/holders/owners.h"

#include <stdlib.h>

/* By so many instances, a class's count can move with the requests in flight. */
enum { WOBBLE = 8 };

bool owners_count(struct growth *growth, size_t at, struct error *error)
{
    const struct scene *scene = &growth->scene;
    for (uint32_t id = 1; id <= scene->heap->object_count; id++) {
        struct growth_class *class = &growth->classes[growth_class_id(growth, id)];
        class->counts[at] += bits_get(scene->alive, id);
        class->precise_counts[at] +=
            bits_get(scene->alive, id) && !heap_is_only_conservative(scene->heap, id);
    }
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

typedef bool reference_visitor(struct growth *growth, void *context, uint32_t from_class,
                               uint32_t to_class, struct error *error);

static bool visit_references(struct growth *growth, reference_visitor *visit, void *context,
                             struct error *error)
{
    const struct graph *graph = &growth->scene.graph;
    for (uint32_t id = 1; id <= graph->object_count; id++) {
        if (!bits_get(growth->scene.alive, id))
            continue;
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
            if (!visit(growth, context, growth_class_id(growth, id),
                       growth_class_id(growth, graph->targets[ref]), error))
                return false;
    }
    return true;
}

static uint64_t last_count(const struct growth *growth, uint32_t class)
{
    return growth->classes[class].counts[growth->snapshot_count - 1];
}

struct links {
    uint64_t *within;    /* by class: references between its own instances */
    struct map of_nodes; /* by the classes at both ends, where one of them could be a node */
};

static bool count_within(struct growth *growth, void *links, uint32_t from_class, uint32_t to_class,
                         struct error *error)
{
    (void)growth, (void)error;
    ((struct links *)links)->within[from_class] += from_class == to_class;
    return true;
}

static bool could_be_list(const struct growth *growth, const struct links *links, uint32_t node,
                          uint32_t head)
{
    return node != head && 2 * links->within[node] >= last_count(growth, node) &&
           4 * last_count(growth, head) <= last_count(growth, node) &&
           !class_is_array(growth_class_name(growth, head));
}

static bool count_of_nodes(struct growth *growth, void *context, uint32_t from_class,
                           uint32_t to_class, struct error *error)
{
    struct links *links = context;
    if (!could_be_list(growth, links, from_class, to_class) &&
        !could_be_list(growth, links, to_class, from_class))
        return true;
    const uint32_t ends[] = {from_class, to_class};
    int64_t *count = map_insert(&links->of_nodes, ends, sizeof ends, error);
    return count && ++*count;
}

static bool choose_list_nodes(struct growth *growth, struct error *error)
{
    struct links links = {.within = memory_array(growth->class_names.count + 1, sizeof(uint64_t))};
    bool ok = (links.within || error_no_memory(error)) &&
              visit_references(growth, count_within, &links, error) &&
              visit_references(growth, count_of_nodes, &links, error);
    for (size_t i = 0; ok && i < links.of_nodes.count; i++) {
        const uint32_t *ends = map_key(&links.of_nodes, i);
        const uint32_t node = ends[0], head = ends[1], back[] = {head, node};
        if (!could_be_list(growth, &links, node, head) ||
            2 * (uint64_t)links.of_nodes.entries[i].value < last_count(growth, node) ||
            !map_find(&links.of_nodes, back, sizeof back))
            continue;
        growth->classes[node].is_list_node = true;
        ok = map_insert(&growth->list_heads, back, sizeof back, error);
    }
    free(links.within);
    map_free(&links.of_nodes);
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

static bool points_at(const struct graph *graph, uint32_t from, uint32_t to)
{
    for (uint32_t ref = graph->first_ref[from]; ref < graph->first_ref[from + 1]; ref++)
        if (graph->targets[ref] == to)
            return true;
    return false;
}

/* A snapshot does not say which class declares a field. But where a library's object and the user's
 * point straight at each other, as a DbContext and its change tracker do, a base class joined them.
 */
static void note_library_bases(struct growth *growth)
{
    const struct graph *graph = &growth->scene.graph;
    for (uint32_t id = 1; id <= graph->object_count; id++) {
        struct growth_class *class = &growth->classes[growth_class_id(growth, id)];
        if (!class->is_single || class->kind != CLASS_OWN)
            continue;
        for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
            enum class_kind kind = growth_class_of(growth, graph->targets[ref])->kind;
            class->extends_library |= (kind == CLASS_FRAMEWORK || kind == CLASS_THIRD_PARTY) &&
                                      points_at(graph, graph->targets[ref], id);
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
