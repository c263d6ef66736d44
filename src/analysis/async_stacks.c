#include "analysis/async_stacks.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/async_graph.h"
#include "base/array.h"

/* What tells one step from another. */
struct step_key {
    const char *method;
    uint32_t class_id;
    int32_t state;
};

struct node_facts {
    uint32_t tail;      /* the number of the stack from here outwards; 0 until it is known */
    uint32_t last_seen; /* the last stack that went through here */
    uint32_t next;      /* the next node that starts the same stack */
    uint64_t bytes;     /* what it retains, less what other nodes in it do */
    uint32_t repeats;   /* how many equal steps start here */
    uint32_t beyond;    /* the node after those */
    bool is_above_frame, is_charged;
};

struct merger {
    const struct heap *heap;
    struct async_graph waiting;
    struct node_facts *facts;
    struct map tails, stack_keys; /* a stack's value is the first of its nodes */
    struct id_list path;
    struct error *error;
};

static struct step_key key_of(const struct merger *merger, uint32_t object_id)
{
    const struct async_node *node = &merger->waiting.nodes[merger->waiting.node_of[object_id]];
    if (!node->is_frame)
        return (struct step_key){NULL, merger->heap->class_ids[object_id], ASYNC_STATE_UNKNOWN};
    if (node->method)
        return (struct step_key){node->method, 0, ASYNC_STATE_UNKNOWN};
    return (struct step_key){NULL, merger->heap->class_ids[node->object_id], node->state};
}

/* A runtime-async method has a number, and so a copy of its name, for each await and tier. */
static uint64_t hash_of(struct step_key key)
{
    uint64_t hash = (uint64_t)key.class_id << 32 | (uint32_t)key.state;
    for (const char *at = key.method; at && *at; at++)
        hash = (hash ^ (uint8_t)*at) * UINT64_C(0x100000001b3);
    return hash;
}

static bool is_same_step(const struct merger *merger, uint32_t node, uint32_t other)
{
    const struct async_node *nodes = merger->waiting.nodes;
    return other && hash_of(key_of(merger, nodes[node].object_id)) ==
                        hash_of(key_of(merger, nodes[other].object_id));
}

static bool number_tail(struct merger *merger, uint32_t start)
{
    const struct async_node *nodes = merger->waiting.nodes;
    struct id_list *path = &merger->path;
    for (uint32_t node = start; node && !merger->facts[node].tail; node = nodes[node].waiter)
        if (!id_list_add(path, node, merger->error))
            return false;
    while (path->count) {
        uint32_t node = path->ids[--path->count];
        uint64_t key[] = {merger->facts[nodes[node].waiter].tail,
                          hash_of(key_of(merger, nodes[node].object_id))};
        int64_t *number = map_insert(&merger->tails, key, sizeof key, merger->error);
        if (!number)
            return false;
        *number = *number ? *number : (int64_t)merger->tails.count;
        struct node_facts *facts = &merger->facts[node];
        uint32_t waiter = nodes[node].waiter;
        bool is_repeated = is_same_step(merger, node, waiter);
        facts->tail = (uint32_t)*number;
        facts->repeats = is_repeated ? merger->facts[waiter].repeats + 1 : 1;
        facts->beyond = is_repeated ? merger->facts[waiter].beyond : waiter;
    }
    return true;
}

/* What a frame waits for, then one object of each kind that this waits for, in a fixed order. */
static size_t list_awaited(const struct merger *merger, uint32_t node,
                           uint32_t ids[ASYNC_MAX_AWAITED])
{
    const struct async_graph *waiting = &merger->waiting;
    if (!waiting->nodes[node].first_wait)
        return 0;
    ids[0] = waiting->waits[waiting->nodes[node].first_wait].object_id;
    const struct async_node *link = &waiting->nodes[waiting->node_of[ids[0]]];
    size_t count = 1;
    for (uint32_t at = link->is_frame ? 0 : link->first_wait; at && count < ASYNC_MAX_AWAITED;
         at = waiting->waits[at].next) {
        uint32_t id = waiting->waits[at].object_id;
        uint64_t hash = hash_of(key_of(merger, id));
        size_t place = 1;
        while (place < count && hash_of(key_of(merger, ids[place])) < hash)
            place++;
        if (place < count && hash_of(key_of(merger, ids[place])) == hash)
            continue;
        memmove(ids + place + 1, ids + place, (count++ - place) * sizeof *ids);
        ids[place] = id;
    }
    return count;
}

static bool join_stack(struct merger *merger, uint32_t node)
{
    uint32_t awaited[ASYNC_MAX_AWAITED];
    if (!number_tail(merger, node))
        return false;
    uint64_t key[ASYNC_MAX_AWAITED + 1] = {merger->facts[node].tail};
    for (size_t i = list_awaited(merger, node, awaited); i > 0; i--)
        key[i] = hash_of(key_of(merger, awaited[i - 1]));
    int64_t *first = map_insert(&merger->stack_keys, key, sizeof key, merger->error);
    if (!first)
        return false;
    merger->facts[node].next = (uint32_t)*first;
    *first = node;
    return true;
}

static void mark_waiters_of_frames(struct merger *merger)
{
    const struct async_node *nodes = merger->waiting.nodes;
    for (uint32_t start = 1; start < merger->waiting.node_count; start++)
        for (uint32_t node = nodes[start].is_frame ? nodes[start].waiter : 0;
             node && !merger->facts[node].is_above_frame; node = nodes[node].waiter)
            merger->facts[node].is_above_frame = true;
}

/* Each object goes to the nearest pending call that retains it. */
static bool charge_bytes(struct merger *merger)
{
    const struct heap *heap = merger->heap;
    uint32_t *owners = calloc((size_t)heap->object_count + 1, sizeof *owners);
    if (!owners)
        return error_no_memory(merger->error);
    for (uint32_t i = 0; i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i], node = merger->waiting.node_of[id];
        bool is_in_stack =
            merger->waiting.nodes[node].is_frame || merger->facts[node].is_above_frame;
        owners[id] = is_in_stack ? node : owners[heap->tree.dominators[id]];
        merger->facts[owners[id]].bytes += heap_size_of(heap, id);
    }
    free(owners);
    return true;
}

static bool describe_step(const struct merger *merger, uint32_t object_id, struct async_step *step)
{
    struct step_key key = key_of(merger, object_id);
    const char *class = key.method ? NULL : heap_class_name(merger->heap, key.class_id);
    bool is_frame = merger->waiting.nodes[merger->waiting.node_of[object_id]].is_frame;
    *step = (struct async_step){.kind = is_frame ? ASYNC_MACHINE : ASYNC_OTHER, .repeats = 1};
    if (!class ||
        (is_frame && strstr(class, "System.Runtime.CompilerServices.Continuation") == class)) {
        step->kind = ASYNC_METHOD;
        step->name = strdup(key.method ? key.method : "?");
    } else {
        step->name = strdup(is_frame ? async_machine_name(class).text : class);
    }
    if (key.state != ASYNC_STATE_UNKNOWN)
        step->await_number = key.state < 0 || key.state == INT32_MAX ? -1 : key.state + 1;
    return step->name || error_no_memory(merger->error);
}

static bool describe_steps(const struct merger *merger, uint32_t start, struct async_stack *stack)
{
    const struct async_node *nodes = merger->waiting.nodes;
    uint32_t awaited[ASYNC_MAX_AWAITED];
    for (size_t count = list_awaited(merger, start, awaited); stack->awaited_count < count;
         stack->awaited_count++)
        if (!describe_step(merger, awaited[stack->awaited_count],
                           &stack->awaited[stack->awaited_count]))
            return false;
    for (uint32_t node = start; node; node = merger->facts[node].beyond) {
        if (!array_reserve(&stack->steps, &stack->step_capacity, stack->step_count + 1,
                           merger->error) ||
            !describe_step(merger, nodes[node].object_id, &stack->steps[stack->step_count++]))
            return false;
        stack->steps[stack->step_count - 1].repeats = merger->facts[node].repeats;
    }
    return true;
}

static void count_steps(struct merger *merger, uint32_t first, uint32_t number,
                        struct async_stack *stack)
{
    struct node_facts *facts = merger->facts;
    for (uint32_t start = first; start; start = facts[start].next) {
        struct async_step *step = stack->steps;
        for (uint32_t node = start; node && facts[node].last_seen != number;
             node = facts[node].beyond, step++) {
            facts[node].last_seen = number;
            step->count++;
        }
    }
}

/* A node that is in several kinds of stack brings its bytes to the first. */
static struct async_stack measure_stack(struct merger *merger, uint32_t first)
{
    const struct async_node *nodes = merger->waiting.nodes;
    struct node_facts *facts = merger->facts;
    struct async_stack stack = {.object_id = nodes[first].object_id};
    for (uint32_t start = first; start; start = facts[start].next) {
        stack.count++;
        for (uint32_t node = start; node && !facts[node].is_charged; node = nodes[node].waiter) {
            facts[node].is_charged = true;
            stack.bytes += (int64_t)facts[node].bytes;
        }
    }
    return stack;
}

static int compare_stacks(const void *left, const void *right)
{
    const struct async_stack *a = left, *b = right;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return (a->object_id > b->object_id) - (a->object_id < b->object_id);
}

static bool merge(struct merger *merger, async_filter *filter, void *context,
                  struct async_stacks *stacks)
{
    const struct async_graph *waiting = &merger->waiting;
    bool has_bytes = merger->heap->tree.dominators;
    mark_waiters_of_frames(merger);
    if (has_bytes && !charge_bytes(merger))
        return false;
    for (uint32_t node = (uint32_t)waiting->node_count - 1; node > 0; node--) {
        const struct async_node *frame = &waiting->nodes[node];
        stacks->call_count += frame->is_frame;
        if (frame->is_frame && !merger->facts[node].is_above_frame &&
            (!filter || filter(context, frame->object_id)) && !join_stack(merger, node))
            return false;
    }
    if (!array_reserve(&stacks->items, &stacks->capacity, merger->stack_keys.count, merger->error))
        return false;
    for (; stacks->count < merger->stack_keys.count; stacks->count++) {
        struct async_stack *stack = &stacks->items[stacks->count];
        *stack = measure_stack(merger, (uint32_t)merger->stack_keys.entries[stacks->count].value);
        stack->bytes = has_bytes ? stack->bytes : UNMEASURED;
    }
    if (stacks->count)
        qsort(stacks->items, stacks->count, sizeof *stacks->items, compare_stacks);
    return true;
}

static bool describe_commonest(struct merger *merger, size_t top, struct async_stacks *stacks)
{
    for (size_t i = 0; i < stacks->count && i < top; i++) {
        struct async_stack *stack = &stacks->items[i];
        uint32_t first = merger->waiting.node_of[stack->object_id];
        if (!describe_steps(merger, first, stack))
            return false;
        count_steps(merger, first, (uint32_t)i + 1, stack);
    }
    return true;
}

bool async_stacks_find(const struct heap *heap, const struct graph *graph, async_filter *filter,
                       void *context, size_t top, struct async_stacks *stacks, struct error *error)
{
    struct merger merger = {.heap = heap, .error = error};
    *stacks = (struct async_stacks){0};
    bool ok = async_graph_build(heap, graph, &merger.waiting, error);
    if (ok) {
        merger.facts = calloc(merger.waiting.node_count, sizeof *merger.facts);
        ok = merger.facts ? merge(&merger, filter, context, stacks) : error_no_memory(error);
    }
    ok = ok && describe_commonest(&merger, top, stacks);
    async_graph_free(&merger.waiting);
    map_free(&merger.tails);
    map_free(&merger.stack_keys);
    free(merger.facts);
    free(merger.path.ids);
    return ok;
}

void async_stack_free(struct async_stack *stack)
{
    for (size_t i = 0; i < stack->awaited_count; i++)
        free(stack->awaited[i].name);
    for (size_t i = 0; i < stack->step_count; i++)
        free(stack->steps[i].name);
    free(stack->steps);
    *stack = (struct async_stack){0};
}

void async_stacks_free(struct async_stacks *stacks)
{
    for (size_t i = 0; i < stacks->count; i++)
        async_stack_free(&stacks->items[i]);
    free(stacks->items);
    *stacks = (struct async_stacks){0};
}
