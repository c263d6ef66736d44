#include "analysis/async_graph.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/span.h"

#define COMPILER_SERVICES "System.Runtime.CompilerServices."

enum role {
    ROLE_NONE,
    ROLE_TASK,
    ROLE_RUNTIME_TASK, /* holds a chain of runtime-async frames, the innermost first */
    ROLE_CONTINUATION, /* in such a chain, but the runtime's own */
    /* The rest are frames. */
    ROLE_BOX,        /* a task with a state machine */
    ROLE_POOLED_BOX, /* the same, but no task, and used again and again */
    ROLE_MACHINE,    /* an object of its own: on Mono, in a debug build, or of an iterator */
    ROLE_RUNTIME_FRAME,
};

/* What a field means here. */
enum field_use {
    USE_RESUMES = 1 << 0, /* from a task, to what its completion runs */
    USE_PASSES = 1 << 1,  /* from there on, towards the waiter */
    USE_AWAITED = 1 << 2,
    USE_BUILDER = 1 << 3, /* from a state machine to its task or box */
    USE_MACHINE = 1 << 4, /* from a box to a state machine that is an object */
    USE_CHAIN = 1 << 5,   /* to the next runtime-async frame out */
};

struct class_uses {
    enum role role;
    bool is_known;
    uint8_t *by_slot;
    size_t slot_count;
};

struct builder {
    const struct heap *heap;
    const struct graph *graph;
    struct async_graph *waiting;
    struct class_uses *classes;
    uint32_t *innermost; /* by node, for the task of a runtime-async chain: its first frame */
    uint32_t sentinel;   /* the object that stands for the waiters of a completed task, or 0 */
    struct id_list trail;
    struct error *error;
};

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

static bool has_field(const struct class_layout *layout, const char *start)
{
    for (size_t i = 0; layout && i < layout->field_count; i++)
        if (begins(layout->fields[i].name, start))
            return true;
    return false;
}

/* From the "<" that opens the arguments of a box's own name; empty for any other class. */
static struct span box_arguments(const char *class)
{
    static const char word[] = "StateMachineBox";
    struct span name = span_of_text(class);
    const char *plus = span_find_last(name, "+");
    struct span own = plus < name.end ? span_after(name, plus) : name;
    const char *open = span_find(own, "<");
    /* A .gcdump leaves out the outer class, and with it the namespace. */
    bool is_box =
        (begins(class, COMPILER_SERVICES) || !memchr(class, '.', (size_t)(open - class))) &&
        open < own.end && own.end[-1] == '>' && (size_t)(open - own.start) >= strlen(word) &&
        begins(open - strlen(word), word);
    return (struct span){is_box ? open : own.end, own.end};
}

struct label async_machine_name(const char *class)
{
    struct span arguments = box_arguments(class);
    if (!span_size(arguments))
        return label_of("%s", class);
    struct span list = {arguments.start + 1, arguments.end - 1};
    const char *comma = span_find_last(list, ",");
    list = span_trim(comma < list.end ? span_after(list, comma) : list);
    return label_of("%.*s", (int)span_size(list), list.start);
}

static enum role role_of_class(const struct heap *heap, uint32_t class_id)
{
    const char *name = heap_class_name(heap, class_id);
    const struct class_layout *layout = class_catalog_layout(heap->catalog, class_id);
    if (layout && layout->element_size)
        return ROLE_NONE;
    if (span_size(box_arguments(name)))
        return strstr(name, "AsyncStateMachineBox<") ? ROLE_BOX : ROLE_POOLED_BOX;
    if (has_field(layout, "<>t__builder") || has_field(layout, "$builder"))
        return ROLE_MACHINE;
    if (begins(name, COMPILER_SERVICES "AsyncHelpers+RuntimeAsyncTask<"))
        return ROLE_RUNTIME_TASK;
    if (begins(name, COMPILER_SERVICES) && has_field(layout, "Next") &&
        strstr(name, "Continuation"))
        return begins(name, COMPILER_SERVICES "Continuation") ? ROLE_RUNTIME_FRAME
                                                              : ROLE_CONTINUATION;
    return has_field(layout, "m_continuationObject") ? ROLE_TASK : ROLE_NONE;
}

bool class_is_async_frame(const struct heap *heap, uint32_t class_id)
{
    return role_of_class(heap, class_id) >= ROLE_BOX;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(name, *names) != 0)
        names++;
    return *names;
}

/* Only the runtime's own wrappers pass completion on; a program's object is an end. */
static bool passes_on(const char *class, const struct class_layout *layout, const char *field)
{
    static const char *const in_wrappers[] = {"m_action", "_continuation",  "m_continuation",
                                              "m_task",   "m_stateMachine", NULL};
    if (class_is_delegate(layout))
        return strcmp(field, "_target") == 0 || strcmp(field, "m_target") == 0;
    if (strcmp(class, "System.Collections.Generic.List<System.Object>") == 0)
        return strcmp(field, "_items") == 0;
    return (begins(class, "System.Threading.Tasks.") || begins(class, COMPILER_SERVICES)) &&
           is_among(field, in_wrappers);
}

static unsigned use_of(enum role role, const char *field)
{
    if (role == ROLE_RUNTIME_FRAME || role == ROLE_CONTINUATION) {
        if (strcmp(field, "Task") == 0 || strcmp(field, "Source") == 0)
            return USE_AWAITED;
        return strcmp(field, "Next") == 0 ? USE_CHAIN : 0;
    }
    if (strcmp(field, "m_continuationObject") == 0)
        return USE_RESUMES;
    if (strcmp(field, "m_stateObject") == 0)
        return role == ROLE_RUNTIME_TASK ? USE_CHAIN : 0;
    if (role < ROLE_BOX)
        return 0;
    if (strcmp(field, "StateMachine") == 0)
        return USE_MACHINE;
    field += begins(field, "StateMachine.") ? strlen("StateMachine.") : 0;
    if (begins(field, "<>u__") || begins(field, "$awaiter"))
        return USE_AWAITED;
    bool is_builder = begins(field, "<>t__builder") || begins(field, "$builder");
    return is_builder && strstr(field, "m_task") ? USE_BUILDER : 0;
}

static bool learn_class(struct builder *builder, uint32_t class_id)
{
    const struct heap *heap = builder->heap;
    const struct class_layout *layout = class_catalog_layout(heap->catalog, class_id);
    struct class_uses *class = &builder->classes[class_id];
    class->is_known = true;
    class->role = role_of_class(heap, class_id);
    for (size_t i = 0; layout && !layout->element_size && i < layout->field_count; i++) {
        const struct class_field *field = &layout->fields[i];
        unsigned use = use_of(class->role, field->name);
        if (!class->role && passes_on(heap_class_name(heap, class_id), layout, field->name))
            use = USE_PASSES;
        if (!use)
            continue;
        if (!array_reserve(&class->by_slot, &class->slot_count, field->offset / 8 + 1,
                           builder->error))
            return false;
        class->by_slot[field->offset / 8] = (uint8_t)use;
    }
    return true;
}

static enum role role_of(const struct builder *builder, uint32_t id)
{
    return builder->classes[builder->heap->class_ids[id]].role;
}

static bool has_use(const struct builder *builder, uint32_t id, uint32_t ref, enum field_use use)
{
    const struct class_uses *class = &builder->classes[builder->heap->class_ids[id]];
    size_t slot = (size_t)builder->graph->slots[ref];
    return slot < class->slot_count && class->by_slot[slot] & use;
}

/* Or 0. */
static uint32_t target_of(const struct builder *builder, uint32_t id, enum field_use use)
{
    const struct graph *graph = builder->graph;
    for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
        if (has_use(builder, id, ref, use))
            return graph->targets[ref];
    return 0;
}

static struct call_note note_of(const struct builder *builder, uint32_t id)
{
    return snapshot_calls_note(builder->heap->calls, id);
}

/* Without its flags, a completed task is known by what it has in place of its waiters. */
static bool is_completed(const struct builder *builder, uint32_t id)
{
    const struct graph *graph = builder->graph;
    struct call_note note = note_of(builder, id);
    if (note.parts & CALL_HAS_FLAGS)
        return note.flags & TASK_IS_COMPLETED;
    for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
        if (graph->targets[ref] == builder->sentinel ||
            (has_use(builder, id, ref, USE_RESUMES) &&
             strcmp(heap_class_of(builder->heap, graph->targets[ref]), "System.Object") == 0))
            return true;
    return false;
}

/* --- The nodes --- */

static bool add_node(struct builder *builder, struct async_node node)
{
    struct async_graph *waiting = builder->waiting;
    if (!array_reserve(&waiting->nodes, &waiting->node_capacity, waiting->node_count + 1,
                       builder->error))
        return false;
    waiting->node_of[node.object_id] = (uint32_t)waiting->node_count;
    waiting->nodes[waiting->node_count++] = node;
    return true;
}

/* `part` is the box's machine or the machine's task, where that is an object of its own. */
static bool add_machine(struct builder *builder, uint32_t id, uint32_t machine, uint32_t part)
{
    struct call_note note = note_of(builder, machine);
    int32_t state = note.parts & CALL_HAS_STATE ? note.state : ASYNC_STATE_UNKNOWN;
    /* Lower ones are of a method that has finished, or an iterator that waits to be asked. */
    if (state != ASYNC_STATE_UNKNOWN && state < CALL_STATE_RUNNING)
        return true;
    if (part)
        builder->waiting->node_of[part] = (uint32_t)builder->waiting->node_count;
    return add_node(builder,
                    (struct async_node){.object_id = id, .state = state, .is_frame = true});
}

static bool add_frame(struct builder *builder, uint32_t id)
{
    enum role role = role_of(builder, id);
    if (role == ROLE_MACHINE) {
        uint32_t task = target_of(builder, id, USE_BUILDER);
        /* Its box stands for it. Mono has no boxes, and gives an async void method no task. */
        bool has_state = note_of(builder, id).parts & CALL_HAS_STATE;
        if (task ? role_of(builder, task) != ROLE_TASK || is_completed(builder, task) : !has_state)
            return true;
        return (!task && note_of(builder, id).state < 0) || add_machine(builder, id, id, task);
    }
    if (role != ROLE_BOX && role != ROLE_POOLED_BOX)
        return true;
    uint32_t machine = target_of(builder, id, USE_MACHINE);
    /* A box that is back in its pool is all zeros, which would read as the first await. */
    if (role == ROLE_BOX ? is_completed(builder, id)
                         : !machine && !target_of(builder, id, USE_BUILDER))
        return true;
    return add_machine(builder, id, machine ? machine : id, machine);
}

static bool add_link(struct builder *builder, uint32_t id)
{
    enum role role = role_of(builder, id);
    return (role != ROLE_TASK && role != ROLE_RUNTIME_TASK) || builder->waiting->node_of[id] ||
           is_completed(builder, id) ||
           add_node(builder, (struct async_node){.object_id = id, .state = ASYNC_STATE_UNKNOWN});
}

/* --- Who waits for whom --- */

static bool add_wait(struct builder *builder, uint32_t waiter, uint32_t awaited_id)
{
    struct async_graph *waiting = builder->waiting;
    if (!array_reserve(&waiting->waits, &waiting->wait_capacity, waiting->wait_count + 1,
                       builder->error))
        return false;
    waiting->waits[waiting->wait_count] =
        (struct async_wait){awaited_id, waiting->nodes[waiter].first_wait};
    waiting->nodes[waiter].first_wait = (uint32_t)waiting->wait_count++;
    uint32_t awaited = waiting->node_of[awaited_id];
    if (awaited && !waiting->nodes[awaited].waiter)
        waiting->nodes[awaited].waiter = waiter;
    return true;
}

/* The frames of a runtime-async task become nodes. The task is then a part of the outermost. */
static bool add_chain(struct builder *builder, uint32_t task)
{
    struct async_graph *waiting = builder->waiting;
    uint32_t task_id = waiting->nodes[task].object_id, inner_id = 0;
    uint32_t id = target_of(builder, task_id, USE_CHAIN);
    /* The steps are counted, as a damaged file could have a circle. */
    for (uint32_t left = builder->heap->object_count; id && left && !waiting->node_of[id];
         id = target_of(builder, id, USE_CHAIN), left--) {
        if (role_of(builder, id) != ROLE_RUNTIME_FRAME) {
            inner_id = inner_id ? inner_id : target_of(builder, id, USE_AWAITED);
            continue;
        }
        uint32_t node = (uint32_t)waiting->node_count;
        const char *method = snapshot_calls_method(builder->heap->calls, note_of(builder, id));
        if (!add_node(builder, (struct async_node){.object_id = id,
                                                   .state = ASYNC_STATE_UNKNOWN,
                                                   .is_frame = true,
                                                   .method = method}))
            return false;
        if (builder->innermost[task] && !add_wait(builder, node, inner_id))
            return false;
        if (!builder->innermost[task])
            builder->innermost[task] = node;
        inner_id = id;
        waiting->node_of[task_id] = node;
    }
    return true;
}

static bool add_awaited(struct builder *builder, uint32_t node, uint32_t id)
{
    const struct graph *graph = builder->graph;
    for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++) {
        uint32_t target = graph->targets[ref];
        enum role role = role_of(builder, target);
        /* Mono's compiler leaves the awaiters of earlier awaits in place. */
        bool is_over = (role == ROLE_TASK || role == ROLE_BOX) && is_completed(builder, target);
        if (has_use(builder, id, ref, USE_AWAITED) && !is_over)
            return add_wait(builder, node, target);
    }
    return true;
}

/* A frame's awaiter says what it waits for, be that a task or any other source. */
static bool follow_awaiter(struct builder *builder, uint32_t node)
{
    const struct async_node *frame = &builder->waiting->nodes[node];
    uint32_t machine = target_of(builder, frame->object_id, USE_MACHINE);
    return frame->first_wait || add_awaited(builder, node, machine ? machine : frame->object_id);
}

static bool add_to_trail(struct builder *builder, uint32_t id)
{
    const struct graph *graph = builder->graph;
    bool is_list = strcmp(heap_class_of(builder->heap, id), "System.Object[]") == 0;
    for (uint32_t ref = graph->first_ref[id]; ref < graph->first_ref[id + 1]; ref++)
        if ((is_list || has_use(builder, id, ref, USE_PASSES)) &&
            !id_list_add(&builder->trail, graph->targets[ref], builder->error))
            return false;
    return true;
}

/* A link has no awaiter, so go the other way: from a task, through the wrappers of its waiters. */
static bool follow_waiters(struct builder *builder, uint32_t task_id, const uint32_t *entries)
{
    enum { MOST_WRAPPERS = 8 }; /* for each waiter */
    struct id_list *trail = &builder->trail;
    uint32_t first = target_of(builder, task_id, USE_RESUMES);
    trail->count = 0;
    if (first && !id_list_add(trail, first, builder->error))
        return false;
    for (size_t at = 0, depth = 0; depth < MOST_WRAPPERS; depth++)
        for (size_t end = trail->count; at < end; at++) {
            uint32_t id = trail->ids[at], node = builder->waiting->node_of[id];
            if (node && role_of(builder, id) == ROLE_RUNTIME_TASK && entries[node])
                node = entries[node];
            if (node ? !add_wait(builder, node, task_id) : !add_to_trail(builder, id))
                return false;
        }
    return true;
}

/* Calls that wait for each other in a circle lose one edge of it, so that each stack has an end. */
static bool open_circles(struct async_graph *waiting, struct error *error)
{
    uint32_t *walks = calloc(waiting->node_count, sizeof *walks);
    if (!walks)
        return error_no_memory(error);
    for (uint32_t start = 1; start < waiting->node_count; start++) {
        uint32_t node = start, before = 0;
        for (; node && !walks[node]; before = node, node = waiting->nodes[node].waiter)
            walks[node] = start;
        if (node && walks[node] == start)
            waiting->nodes[before].waiter = 0;
    }
    free(walks);
    return true;
}

static bool add_nodes(struct builder *builder)
{
    const struct heap *heap = builder->heap;
    for (uint32_t id = 1; id <= heap->object_count; id++)
        if (!builder->classes[heap->class_ids[id]].is_known &&
            !learn_class(builder, heap->class_ids[id]))
            return false;
    for (uint32_t id = 1; id <= heap->object_count; id++)
        if (role_of(builder, id) && heap_is_alive(heap, id) && !add_frame(builder, id))
            return false;
    for (uint32_t id = 1; id <= heap->object_count; id++)
        if (role_of(builder, id) && heap_is_alive(heap, id) && !add_link(builder, id))
            return false;
    return true;
}

/* `entries` gives, for the outermost frame of each runtime-async chain, its innermost. */
static bool add_waits(struct builder *builder, size_t task_count, uint32_t *entries)
{
    struct async_graph *waiting = builder->waiting;
    for (uint32_t task = 1; task < task_count; task++) {
        uint32_t id = waiting->nodes[task].object_id, inner = builder->innermost[task];
        entries[waiting->node_of[id]] = inner;
        if (inner && !add_awaited(builder, inner, target_of(builder, id, USE_CHAIN)))
            return false;
    }
    for (uint32_t id = 1; id <= builder->heap->object_count; id++)
        if (waiting->node_of[id] && !follow_waiters(builder, id, entries))
            return false;
    for (uint32_t node = 1; node < waiting->node_count; node++)
        if (waiting->nodes[node].is_frame && !follow_awaiter(builder, node))
            return false;
    return open_circles(waiting, builder->error);
}

static bool build(struct builder *builder)
{
    struct async_graph *waiting = builder->waiting;
    if (!add_node(builder, (struct async_node){0}) || !add_nodes(builder))
        return false;
    size_t task_count = waiting->node_count;
    if (!(builder->innermost = calloc(task_count, sizeof *builder->innermost)))
        return error_no_memory(builder->error);
    for (uint32_t node = 1; node < task_count; node++)
        if (role_of(builder, waiting->nodes[node].object_id) == ROLE_RUNTIME_TASK &&
            !add_chain(builder, node))
            return false;
    uint32_t *entries = calloc(waiting->node_count, sizeof *entries);
    bool ok = entries ? add_waits(builder, task_count, entries) : error_no_memory(builder->error);
    free(entries);
    return ok;
}

bool async_graph_build(const struct heap *heap, const struct graph *graph,
                       struct async_graph *waiting, struct error *error)
{
    uint32_t class_limit = class_catalog_limit(heap->catalog);
    *waiting = (struct async_graph){
        .wait_count = 1, .node_of = calloc((size_t)heap->object_count + 1, sizeof(uint32_t))};
    struct builder builder = {.heap = heap,
                              .graph = graph,
                              .waiting = waiting,
                              .classes = calloc(class_limit, sizeof *builder.classes),
                              .error = error};
    for (const struct root *root = heap->roots; root < heap->roots + heap->root_count; root++)
        if (root->name && strstr(root->name, "s_taskCompletionSentinel"))
            builder.sentinel = root->object_id;
    bool ok = waiting->node_of && builder.classes ? heap_load_calls(heap, error) && build(&builder)
                                                  : error_no_memory(error);
    for (uint32_t i = 0; builder.classes && i < class_limit; i++)
        free(builder.classes[i].by_slot);
    free(builder.classes);
    free(builder.innermost);
    free(builder.trail.ids);
    return ok;
}

void async_graph_free(struct async_graph *waiting)
{
    free(waiting->nodes);
    free(waiting->waits);
    free(waiting->node_of);
    *waiting = (struct async_graph){0};
}
