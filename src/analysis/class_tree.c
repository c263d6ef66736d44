#include "analysis/class_tree.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/ranking.h"
#include "base/array.h"
#include "base/map.h"

/* A node that is yet to be added, with the objects that it stands for. */
struct pending {
    struct class_node node;
    struct id_list members;
    bool is_holder; /* its members are its children */
};

/* What one class, or one holder, has among the children of a node. */
struct share {
    uint64_t retained, count, own_bytes;
    size_t pending; /* 1 + its place on the stack, if it has one */
};

struct builder {
    const struct heap *heap;
    const struct class_tree_limits *limits;
    struct class_tree *tree;
    struct pending *stack;
    size_t depth, stack_capacity;
    struct share *shares; /* by class id; all zero between nodes */
    struct error *error;
};

/* Pushes a node for each ranked share, so that the heaviest comes off first. */
static bool push_ranked(struct builder *builder, struct ranking *ranking, struct share *shares,
                        size_t parent, const struct map *holders)
{
    ranking_settle(ranking);
    if (!array_reserve(&builder->stack, &builder->stack_capacity,
                       builder->depth + ranking->count + 1, builder->error))
        return false;
    for (size_t i = ranking->count; i-- > 0;) {
        uint32_t id = ranking->items[i].id;
        builder->stack[builder->depth++] = (struct pending){
            .node = {.name = holders ? map_key(holders, id) : heap_class_name(builder->heap, id),
                     .class_id = holders ? 0 : id,
                     .depth = parent == SIZE_MAX ? 0 : builder->tree->nodes[parent].depth + 1,
                     .parent = parent,
                     .count = shares[id].count,
                     .own_bytes = shares[id].own_bytes,
                     .retained_bytes = shares[id].retained},
            .is_holder = holders != NULL,
        };
        shares[id].pending = builder->depth;
    }
    return true;
}

static bool join_share(struct builder *builder, const struct share *share, uint32_t id)
{
    return !share->pending ||
           id_list_add(&builder->stack[share->pending - 1].members, id, builder->error);
}

static bool push_children(struct builder *builder, const struct id_list *children, size_t parent)
{
    const struct heap *heap = builder->heap;
    struct id_list classes = {0};
    struct ranking ranking = {.top = builder->limits->children};
    bool ok = true;
    for (size_t i = 0; ok && i < children->count; i++) {
        uint32_t id = children->ids[i];
        struct share *share = &builder->shares[heap->class_ids[id]];
        if (share->retained == 0 && heap_retained(heap, id) > 0)
            ok = id_list_add(&classes, heap->class_ids[id], builder->error);
        share->retained += heap_retained(heap, id);
    }
    for (size_t i = 0; ok && i < classes.count; i++) {
        uint64_t retained = builder->shares[classes.ids[i]].retained;
        if (retained >= builder->limits->min_bytes)
            ok = ranking_offer(&ranking, classes.ids[i], retained, builder->error);
    }
    ok = ok && push_ranked(builder, &ranking, builder->shares, parent, NULL);
    for (size_t i = 0; ok && i < children->count; i++)
        ok = join_share(builder, &builder->shares[heap->class_ids[children->ids[i]]],
                        children->ids[i]);
    for (size_t i = 0; i < classes.count; i++)
        builder->shares[classes.ids[i]] = (struct share){0};
    free(classes.ids);
    free(ranking.items);
    return ok;
}

/* Takes in what the members dominate of their own class, and lists the rest in `children`. */
static bool absorb(struct builder *builder, struct pending *pending, struct id_list *children)
{
    const struct heap *heap = builder->heap;
    uint64_t bytes = 0;
    for (size_t i = 0; i < pending->members.count; i++) {
        uint32_t id = pending->members.ids[i];
        bytes += heap_size_of(heap, id);
        for (uint32_t at = heap->tree.first_child[id]; at < heap->tree.first_child[id + 1]; at++) {
            uint32_t child = heap->tree.children[at];
            bool is_kin = heap->class_ids[child] == heap->class_ids[id];
            struct id_list *list = is_kin ? &pending->members : children;
            if (list && !id_list_add(list, child, builder->error))
                return false;
        }
    }
    if (pending->node.count == 0) {
        pending->node.count = pending->members.count;
        pending->node.own_bytes = bytes;
    }
    return true;
}

static bool add_pending(struct builder *builder)
{
    struct class_tree *tree = builder->tree;
    struct pending pending = builder->stack[--builder->depth];
    struct id_list children = {0};
    bool is_leaf = pending.node.depth + 1 >= builder->limits->depth;
    bool ok = (pending.is_holder || absorb(builder, &pending, is_leaf ? NULL : &children)) &&
              array_reserve(&tree->nodes, &tree->capacity, tree->count + 1, builder->error);
    if (ok)
        tree->nodes[tree->count++] = pending.node;
    ok = ok && (is_leaf || push_children(builder, pending.is_holder ? &pending.members : &children,
                                         tree->count - 1));
    free(pending.members.ids);
    free(children.ids);
    return ok;
}

static bool begin(struct builder *builder)
{
    *builder->tree = (struct class_tree){.holders = calloc(1, sizeof(struct map))};
    builder->shares = calloc(class_catalog_limit(builder->heap->catalog), sizeof(struct share));
    return (builder->shares && builder->tree->holders) || error_no_memory(builder->error);
}

static bool finish(struct builder *builder, bool ok)
{
    while (ok && builder->depth > 0)
        ok = add_pending(builder);
    for (size_t i = 0; i < builder->depth; i++)
        free(builder->stack[i].members.ids);
    free(builder->stack);
    free(builder->shares);
    if (!ok)
        class_tree_free(builder->tree);
    return ok;
}

static bool push_holders(struct builder *builder, const uint32_t *holder_ids)
{
    const struct dominator_tree *tree = &builder->heap->tree;
    const struct map *holders = builder->tree->holders;
    struct share *shares = memory_array(holders->count, sizeof *shares);
    struct ranking ranking = {.top = SIZE_MAX};
    bool ok = shares || error_no_memory(builder->error);
    for (uint32_t i = 0; ok && i < tree->first_child[1]; i++)
        shares[holder_ids[tree->children[i]]].retained += tree_retained(tree, tree->children[i]);
    for (uint32_t id = 0; ok && id < holders->count; id++)
        if (shares[id].retained >= builder->limits->min_bytes)
            ok = ranking_offer(&ranking, id, shares[id].retained, builder->error);
    ok = ok && push_ranked(builder, &ranking, shares, SIZE_MAX, holders);
    for (uint32_t i = 0; ok && i < tree->first_child[1]; i++)
        ok = join_share(builder, &shares[holder_ids[tree->children[i]]], tree->children[i]);
    free(ranking.items);
    free(shares);
    return ok;
}

bool class_tree_build(const struct heap *heap, const struct class_tree_limits *limits,
                      struct class_tree *tree, struct error *error)
{
    struct builder builder = {.heap = heap, .limits = limits, .tree = tree, .error = error};
    uint32_t *holder_ids = NULL;
    bool ok = begin(&builder) && heap_number_holders(heap, tree->holders, &holder_ids, error) &&
              push_holders(&builder, holder_ids);
    free(holder_ids);
    return finish(&builder, ok);
}

/* Adds up each class, and marks the instances that no other instance dominates. `open` counts, by
 * class, the objects on the way down to the current one. */
static void measure_classes(const struct heap *heap, struct share *shares, uint64_t *outermost,
                            uint32_t *open, uint32_t *stack)
{
    const struct dominator_tree *tree = &heap->tree;
    uint32_t id = 0, next = 0, depth = 0;
    while (id != 0 || next < tree->first_child[1]) {
        if (next == tree->first_child[id + 1]) {
            open[heap->class_ids[id]]--;
            id = tree->dominators[id];
            next = stack[--depth];
            continue;
        }
        uint32_t child = tree->children[next++];
        if (heap->snapshot.has_all_roots && !heap_is_reached(heap, child))
            continue;
        stack[depth++] = next;
        id = child;
        next = tree->first_child[id];
        struct share *share = &shares[heap->class_ids[id]];
        share->count++;
        share->own_bytes += heap_size_of(heap, id);
        if (open[heap->class_ids[id]]++ == 0) {
            share->retained += tree_retained(tree, id);
            bits_set(outermost, id);
        }
    }
}

static bool push_classes(struct builder *builder, const struct class_glob *glob, size_t top)
{
    const struct heap *heap = builder->heap;
    uint32_t limit = class_catalog_limit(heap->catalog);
    struct share *shares = memory_array(limit, sizeof *shares);
    uint32_t *open = memory_array(limit, sizeof *open);
    uint32_t *stack = memory_array(heap->object_count, sizeof *stack);
    uint64_t *outermost = bits_new(heap->object_count);
    struct ranking ranking = {.top = top};
    bool ok = (shares && open && stack && outermost) || error_no_memory(builder->error);
    if (ok)
        measure_classes(heap, shares, outermost, open, stack);
    free(stack);
    free(open);
    for (uint32_t id = 1; ok && id < limit; id++)
        if (shares[id].count && class_glob_matches(glob, heap_class_name(heap, id)))
            ok = ranking_offer(&ranking, id, shares[id].retained, builder->error);
    ok = ok && push_ranked(builder, &ranking, shares, SIZE_MAX, NULL);
    builder->tree->left_out = ranking.offered - ranking.count;
    for (uint32_t id = 1; ok && builder->limits->depth > 1 && id <= heap->object_count; id++)
        if (bits_get(outermost, id))
            ok = join_share(builder, &shares[heap->class_ids[id]], id);
    free(ranking.items);
    free(outermost);
    free(shares);
    return ok;
}

bool class_tree_by_class(const struct heap *heap, const struct class_glob *glob, size_t top,
                         const struct class_tree_limits *limits, struct class_tree *tree,
                         struct error *error)
{
    struct builder builder = {.heap = heap, .limits = limits, .tree = tree, .error = error};
    return finish(&builder, begin(&builder) && push_classes(&builder, glob, top));
}

void class_tree_free(struct class_tree *tree)
{
    if (tree->holders)
        map_free(tree->holders);
    free(tree->holders);
    free(tree->nodes);
    *tree = (struct class_tree){0};
}
