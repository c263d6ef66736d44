#include "analysis/holders/calls.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/async_graph.h"
#include "analysis/trend.h"
#include "base/array.h"

/* To be named, a method or a stack has at least so many, and this part of its class's growth. */
enum { FEWEST = 3, LEAST_SHARE = 4 };

/* CoreCLR's, then Mono's. */
static const struct caller {
    const char *class, *field, *noun;
    const char *state_field; /* has the program's delegate, if `field` has only an adapter */
} callers[] = {
    {"System.Threading.TimerQueueTimer", "_timerCallback", "timer", ""},
    {"System.Threading.CancellationTokenSource+CallbackNode", "Callback", "token registration",
     "CallbackState"},
    {"System.Threading.Timer", "callback", "timer", ""},
    {"System.Threading.CancellationCallbackInfo", "Callback", "token registration",
     "StateForCallback"},
};

/* Under the holder. */
struct class_facts {
    int64_t growth; /* of its count */
    const struct caller *caller;
    int32_t slot, state_slot; /* of the caller's fields */
    bool is_delegate, is_frame;
};

struct finder {
    const struct growth *growth;
    uint32_t holder;
    struct class_facts *classes; /* by the heap's class id */
    bool has_callers, has_frames;
    struct map counts;  /* by `struct callee_key` */
    struct map numbers; /* by a method's name: the first number that had it */
};

struct callee_key {
    const char *noun;
    uint32_t class_id, method; /* the method's number */
};

static bool is_held(const struct finder *finder, uint32_t id)
{
    const struct growth *growth = finder->growth;
    uint32_t holder = charges_holder(&growth->scene.charges, id);
    while (holder && growth->holders[holder].merged_into)
        holder = growth->holders[holder].merged_into;
    return holder == finder->holder;
}

static int32_t slot_named(const struct class_layout *layout, const char *name)
{
    for (size_t i = 0; i < layout->field_count; i++)
        if (strcmp(layout->fields[i].name, name) == 0)
            return (int32_t)(layout->fields[i].offset / 8);
    return SLOT_UNKNOWN;
}

static void learn_class(struct finder *finder, uint32_t class_id)
{
    const struct growth *growth = finder->growth;
    const struct heap *heap = growth->scene.heap;
    const struct tally *tally =
        growth_tally(growth, finder->holder, growth->scene.classes[class_id]);
    const struct class_layout *layout = class_catalog_layout(heap->catalog, class_id);
    struct class_facts *class = &finder->classes[class_id];
    if (!tally || !layout || (class->growth = growth_in(growth, tally->counts)) < FEWEST)
        return;
    class->is_delegate = class_is_delegate(layout);
    /* Calls that are merely in flight come and go. */
    class->is_frame = class_is_async_frame(heap, class_id) &&
                      trend_of(tally->counts, growth->snapshot_count, 1) == TREND_GROWING;
    for (const struct caller *caller = callers; caller < callers + COUNT_OF(callers); caller++)
        if (strcmp(heap_class_name(heap, class_id), caller->class) == 0) {
            class->caller = caller;
            class->slot = slot_named(layout, caller->field);
            class->state_slot = slot_named(layout, caller->state_field);
        }
    finder->has_callers |= class->caller || class->is_delegate;
    finder->has_frames |= class->is_frame;
}

/* A delegate counts by itself only as an item: a leaked object's own fields often have some. */
static const char *noun_for_delegate(const struct finder *finder, uint32_t id)
{
    const struct scene *scene = &finder->growth->scene;
    uint32_t parent = charges_parent(&scene->charges, id);
    if (!parent || growth_class_of(finder->growth, parent)->kind != CLASS_CONTAINER)
        return NULL;
    uint32_t owner = charges_parent(&scene->charges, parent);
    return owner && growth_class_of(finder->growth, owner)->is_delegate ? "event handler"
                                                                        : "delegate";
}

/* The number of the method of the delegate in that field, or 0. */
static uint16_t method_in(const struct scene *scene, uint32_t id, int32_t slot)
{
    const struct columns *columns = &scene->columns;
    for (struct ref_range refs = columns_refs(columns, id); slot && refs.at < refs.end; refs.at++)
        if (columns_slot(columns, refs.at) == slot)
            return snapshot_calls_note(scene->heap->calls, columns->targets[refs.at]).method;
    return 0;
}

static uint16_t method_of_caller(const struct scene *scene, const struct class_facts *class,
                                 uint32_t id)
{
    static const char adapters[] = "System.Threading.CancellationToken";
    struct call_note note = {.method = method_in(scene, id, class->slot)};
    const char *name = snapshot_calls_method(scene->heap->calls, note);
    bool is_adapter = class->state_slot && name && strncmp(name, adapters, strlen(adapters)) == 0 &&
                      strchr("+.", name[strlen(adapters)]);
    return is_adapter ? method_in(scene, id, class->state_slot) : note.method;
}

static bool count_callee(struct finder *finder, uint32_t id, struct error *error)
{
    const struct scene *scene = &finder->growth->scene;
    struct callee_key key = {.class_id = columns_class_id(&scene->columns, id)};
    const struct class_facts *class = &finder->classes[key.class_id];
    if ((!class->caller && !class->is_delegate) || !is_held(finder, id))
        return true;
    key.noun = class->caller ? class->caller->noun : noun_for_delegate(finder, id);
    key.method = class->caller ? method_of_caller(scene, class, id)
                               : snapshot_calls_note(scene->heap->calls, id).method;
    const char *name = snapshot_calls_method(scene->heap->calls,
                                             (struct call_note){.method = (uint16_t)key.method});
    if (!key.noun || !name)
        return true;
    /* A method has a number for each of its entry points and sets of type arguments. */
    int64_t *first = map_insert(&finder->numbers, name, strlen(name), error);
    if (!first)
        return false;
    *first = *first ? *first : key.method;
    key.method = (uint32_t)*first;
    int64_t *count = map_insert(&finder->counts, &key, sizeof key, error);
    if (count)
        ++*count;
    return count;
}

/* The commonest first. */
static void offer(struct leak_calls *calls, struct leak_callee callee)
{
    for (size_t i = 0; i < LEAK_MAX_CALLEES; i++)
        if (callee.count > calls->callees[i].count) {
            struct leak_callee lesser = calls->callees[i];
            calls->callees[i] = callee;
            callee = lesser;
        }
}

static bool find_callees(struct finder *finder, struct leak_calls *calls, struct error *error)
{
    const struct heap *heap = finder->growth->scene.heap;
    if (!heap_load_calls(heap, error))
        return false;
    for (uint32_t id = 1; id <= heap->object_count; id++)
        if (!count_callee(finder, id, error))
            return false;
    for (size_t i = 0; i < finder->counts.count; i++) {
        const struct callee_key *key = map_key(&finder->counts, i);
        int64_t count = finder->counts.entries[i].value;
        const char *method =
            snapshot_calls_method(heap->calls, (struct call_note){.method = (uint16_t)key->method});
        if (count >= FEWEST && count * LEAST_SHARE >= finder->classes[key->class_id].growth)
            offer(calls, (struct leak_callee){key->noun, label_of("%s", method), (uint32_t)count});
    }
    return true;
}

static bool is_growing_frame(void *context, uint32_t id)
{
    const struct finder *finder = context;
    return finder->classes[finder->growth->scene.heap->class_ids[id]].is_frame &&
           is_held(finder, id);
}

static bool find_stack(struct finder *finder, struct leak_calls *calls, struct error *error)
{
    const struct scene *scene = &finder->growth->scene;
    struct graph graph;
    struct async_stacks stacks = {0};
    bool ok = graph_load(scene->heap->store, &scene->heap->snapshot, &graph, error) &&
              async_stacks_find(scene->heap, &graph, is_growing_frame, finder, 1, &stacks, error);
    graph_free(&graph);
    struct async_stack *first = ok && stacks.count ? &stacks.items[0] : NULL;
    if (first && first->count >= FEWEST &&
        (int64_t)first->count * LEAST_SHARE >=
            finder->classes[scene->heap->class_ids[first->object_id]].growth) {
        calls->stack = *first;
        *first = (struct async_stack){0};
    }
    async_stacks_free(&stacks);
    return ok;
}

bool holder_find_calls(const struct growth *growth, uint32_t holder, struct leak_calls *calls,
                       struct error *error)
{
    uint32_t limit = class_catalog_limit(growth->scene.heap->catalog);
    struct finder finder = {
        .growth = growth, .holder = holder, .classes = calloc(limit, sizeof *finder.classes)};
    if (!finder.classes)
        return error_no_memory(error);
    for (uint32_t class_id = 1; class_id < limit; class_id++)
        learn_class(&finder, class_id);
    bool ok = (!finder.has_callers || find_callees(&finder, calls, error)) &&
              (!finder.has_frames || find_stack(&finder, calls, error));
    map_free(&finder.counts);
    map_free(&finder.numbers);
    free(finder.classes);
    return ok;
}
