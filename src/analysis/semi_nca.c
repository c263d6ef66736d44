#include "analysis/semi_nca.h"

#include "analysis/memory.h"

/* The time goes to cache misses, so what comes next is fetched early. */
enum { LOOKAHEAD = 16, USUAL_REFS = 4, EDGES_AT_ONCE = 4096 };

/* Vertices are objects numbered in depth-first preorder, from 1. An edge is late if it comes from a
 * higher vertex than it leads to. */
struct vertex {
    uint32_t semi; /* its semidominator, or the best candidate so far */
    uint32_t late; /* how many late edges lead to it; once they are sorted, where those start */
};

/* A vertex in the forest of those whose semidominator is known. */
struct link {
    uint32_t ancestor;
    uint32_t least_semi; /* on the way up to `ancestor`, which is left out */
};

/* A vertex in the growing dominator tree, with a skew-binary jump pointer. */
struct rung {
    uint32_t jump, depth;
};

struct edge {
    uint32_t index, from, to;
};

struct solver {
    struct graph *graph;
    uint32_t count;         /* of vertices so far */
    uint32_t first_of_part; /* lower vertices belong to earlier lists of starts */
    uint32_t *numbers;      /* object to vertex; 0 until it is met */
    uint32_t *parents;      /* in the depth-first tree, and in the end in the dominator tree */
    uint32_t *stack;        /* touched only as deep as the graph is */
    struct vertex *vertices;
    uint32_t late_count;
};

static uint32_t enter(struct solver *solver, uint32_t id, uint32_t parent)
{
    uint32_t vertex = ++solver->count;
    solver->numbers[id] = vertex;
    solver->parents[vertex] = parent;
    solver->vertices[vertex].semi = parent;
    return vertex;
}

/* For edges outside the depth-first tree. In the graph a late edge gets its target's vertex, and
 * any other 0. Which are late cannot be predicted, so no branch depends on it. A vertex right under
 * the top has no use for them, and neither has vertex 0, which takes those into an earlier part. */
static void note_edges(const struct solver *solver, const struct edge *edges, size_t count)
{
    struct vertex *vertices = solver->vertices;
    uint32_t *targets = solver->graph->targets;
    for (size_t i = 0; i < count; i++) {
        if (count - i > LOOKAHEAD)
            __builtin_prefetch(&vertices[edges[i + LOOKAHEAD].to]);
        const struct edge edge = edges[i];
        struct vertex *target = &vertices[edge.to < solver->first_of_part ? 0 : edge.to];
        uint32_t is_late = (uint32_t)(edge.from > edge.to) & (uint32_t)(target->semi != 0);
        target->semi = edge.from < target->semi ? edge.from : target->semi;
        target->late += is_late;
        targets[edge.index] = edge.to & -is_late;
    }
}

static inline __attribute__((always_inline)) void expect_edge(const struct solver *solver,
                                                              uint32_t edge)
{
    __builtin_prefetch(&solver->numbers[solver->graph->targets[edge]]);
    __builtin_prefetch(&solver->graph->first_ref[solver->graph->targets[edge]]);
}

/* For each object on the way down, the stack has its next reference and the end of them. */
static void search_from(struct solver *solver, uint32_t start)
{
    const uint32_t *first_ref = solver->graph->first_ref, *numbers = solver->numbers;
    uint32_t *targets = solver->graph->targets;
    uint32_t *top = solver->stack, vertex = enter(solver, start, 0);
    uint32_t edge = first_ref[start], end = first_ref[start + 1];
    struct edge met[EDGES_AT_ONCE];
    size_t met_count = 0;
    for (;;) {
        while (edge < end) {
            if (end - edge > LOOKAHEAD) {
                expect_edge(solver, edge + LOOKAHEAD);
                __builtin_prefetch(&targets[first_ref[targets[edge + LOOKAHEAD / 2]]]);
            }
            uint32_t id = targets[edge++], known = numbers[id];
            if (known) {
                met[met_count++] = (struct edge){edge - 1, vertex, known};
                if (met_count == EDGES_AT_ONCE) {
                    note_edges(solver, met, met_count);
                    met_count = 0;
                }
                continue;
            }
            targets[edge - 1] = 0;
            *top++ = edge;
            *top++ = end;
            vertex = enter(solver, id, vertex);
            edge = first_ref[id];
            end = first_ref[id + 1];
            for (uint32_t i = 0; i < USUAL_REFS && solver->graph->ref_count - edge >= USUAL_REFS;
                 i++)
                expect_edge(solver, edge + i);
        }
        if (top == solver->stack)
            break;
        if (top - solver->stack >= LOOKAHEAD) {
            __builtin_prefetch(&targets[top[-LOOKAHEAD]]);
            if (top[-LOOKAHEAD / 2] < solver->graph->ref_count)
                expect_edge(solver, top[-LOOKAHEAD / 2]);
        }
        vertex = solver->parents[vertex];
        end = *--top;
        edge = *--top;
    }
    note_edges(solver, met, met_count);
}

static void search_part(struct solver *solver, const struct id_list *starts)
{
    solver->first_of_part = solver->count + 1;
    for (size_t i = 0; i < starts->count; i++) {
        uint32_t known = solver->numbers[starts->ids[i]];
        if (!known)
            search_from(solver, starts->ids[i]);
        else if (known >= solver->first_of_part)
            solver->vertices[known].semi = 0;
    }
}

static void place_sources(struct vertex *vertices, const struct edge *edges, size_t count,
                          uint32_t *sources)
{
    for (size_t i = 0; i < count; i++) {
        if (count - i > 2 * LOOKAHEAD) {
            __builtin_prefetch(&vertices[edges[i + 2 * LOOKAHEAD].to]);
            __builtin_prefetch(&sources[vertices[edges[i + LOOKAHEAD].to].late]);
        }
        sources[--vertices[edges[i].to].late] = edges[i].from;
    }
}

/* Gives the sources of the late edges, by their targets. NULL without memory. */
static uint32_t *sort_late_edges(struct solver *solver)
{
    struct vertex *vertices = solver->vertices;
    uint32_t count = solver->count, late_count = 0;
    for (uint32_t vertex = 1; vertex <= count; vertex++)
        vertices[vertex].late = late_count += vertices[vertex].late;
    solver->late_count = late_count;
    uint32_t *sources = memory_large(late_count, sizeof *sources);
    if (!sources)
        return NULL;
    const uint32_t *first_ref = solver->graph->first_ref, *targets = solver->graph->targets;
    struct edge met[EDGES_AT_ONCE];
    size_t met_count = 0;
    for (uint32_t id = 1, edge = 0; id <= count; id++) {
        for (uint32_t from = solver->numbers[id], end = first_ref[id + 1]; edge < end; edge++) {
            met[met_count] = (struct edge){.from = from, .to = targets[edge]};
            met_count += targets[edge] != 0;
            if (met_count == EDGES_AT_ONCE) {
                place_sources(vertices, met, met_count, sources);
                met_count = 0;
            }
        }
    }
    place_sources(vertices, met, met_count, sources);
    return sources;
}

/* The least semidominator among `vertex` and its ancestors above `limit`; compresses the path. */
static uint32_t least_semi_above(struct link *links, uint32_t *stack, uint32_t vertex,
                                 uint32_t limit)
{
    uint32_t depth = 0;
    for (; links[vertex].ancestor > limit; vertex = links[vertex].ancestor)
        stack[depth++] = vertex;
    struct link above = links[vertex];
    while (depth > 0) {
        struct link *link = &links[stack[--depth]];
        if (link->least_semi < above.least_semi)
            above.least_semi = link->least_semi;
        *link = above;
    }
    return above.least_semi;
}

static bool find_semidominators(const struct solver *solver, const uint32_t *sources)
{
    struct link *links = memory_large((size_t)solver->count + 1, sizeof *links);
    if (!links)
        return false;
    struct vertex *vertices = solver->vertices;
    for (uint32_t vertex = solver->count, edge = solver->late_count; vertex > 0; vertex--) {
        uint32_t semi = vertices[vertex].semi;
        for (uint32_t first = vertices[vertex].late; edge > first;) {
            if (--edge >= 2 * LOOKAHEAD) {
                __builtin_prefetch(&links[sources[edge - 2 * LOOKAHEAD]]);
                __builtin_prefetch(&links[links[sources[edge - LOOKAHEAD]].ancestor]);
                __builtin_prefetch(
                    &links[links[links[sources[edge - LOOKAHEAD / 2]].ancestor].ancestor]);
            }
            uint32_t candidate = least_semi_above(links, solver->stack, sources[edge], vertex);
            semi = candidate < semi ? candidate : semi;
        }
        vertices[vertex].semi = semi;
        links[vertex] = (struct link){.ancestor = solver->parents[vertex], .least_semi = semi};
    }
    memory_large_free(links);
    return true;
}

/* A dominator is the parent's nearest ancestor that is not past the semidominator. Climbing one
 * step at a time is quadratic when a long list ends in objects that are also held elsewhere. */
static bool climb_to_dominators(struct solver *solver)
{
    struct rung *rungs = memory_large((size_t)solver->count + 1, sizeof *rungs);
    if (!rungs)
        return false;
    uint32_t *dominators = solver->parents;
    for (uint32_t vertex = 1; vertex <= solver->count; vertex++) {
        uint32_t semi = solver->vertices[vertex].semi, above = semi ? dominators[vertex] : 0;
        while (above > semi)
            above = rungs[above].jump > semi ? rungs[above].jump : dominators[above];
        dominators[vertex] = above;
        struct rung near = rungs[above], far = rungs[near.jump];
        bool is_even = near.depth - far.depth == far.depth - rungs[far.jump].depth;
        rungs[vertex] = (struct rung){.jump = is_even ? far.jump : above, .depth = near.depth + 1};
    }
    memory_large_free(rungs);
    return true;
}

/* Puts each object's dominator in place of its number. */
static bool name_dominators(const struct solver *solver)
{
    uint32_t *numbers = solver->numbers;
    uint32_t *objects = memory_large((size_t)solver->count + 1, sizeof *objects);
    if (!objects)
        return false;
    for (uint32_t id = 1; id <= solver->count; id++)
        objects[numbers[id]] = id;
    for (uint32_t id = 1; id <= solver->count; id++)
        numbers[id] = objects[solver->parents[numbers[id]]];
    memory_large_free(objects);
    return true;
}

uint32_t *semi_nca_solve(struct graph *graph, const struct id_list *starts, size_t list_count)
{
    size_t limit = (size_t)graph->object_count + 1;
    struct solver solver = {
        .graph = graph,
        .numbers = memory_large(limit, sizeof *solver.numbers),
        .parents = memory_large(limit, sizeof *solver.parents),
        .stack = memory_large(2 * limit, sizeof *solver.stack),
        .vertices = memory_large(limit, sizeof *solver.vertices),
    };
    bool ok = solver.numbers && solver.parents && solver.stack && solver.vertices;
    for (size_t i = 0; ok && i < list_count; i++)
        search_part(&solver, &starts[i]);
    uint32_t *sources = ok ? sort_late_edges(&solver) : NULL;
    graph_free(graph);
    ok = sources && find_semidominators(&solver, sources);
    memory_large_free(sources);
    memory_large_free(solver.stack);
    ok = ok && climb_to_dominators(&solver) && name_dominators(&solver);
    if (!ok)
        memory_large_free(solver.numbers);
    memory_large_free(solver.vertices);
    memory_large_free(solver.parents);
    return ok ? solver.numbers : NULL;
}
