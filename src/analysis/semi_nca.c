#include "analysis/semi_nca.h"

#include "analysis/memory.h"

enum {
    LOOKAHEAD = 8,
    STAGES = 6
}; /* the time goes to cache misses, so what comes next is fetched early */

/* Vertices are objects numbered in depth-first preorder, from 1. */
struct vertex {
    uint32_t semi;      /* its semidominator, or the best candidate so far */
    uint32_t last_edge; /* 1 + the latest edge into it from a higher vertex, or 0 */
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
    uint32_t count;    /* of vertices so far */
    uint32_t *numbers; /* object to vertex; 0 until it is met */
    uint32_t *objects; /* vertex to object */
    uint32_t *parents; /* in the depth-first tree, and in the end in the dominator tree */
    uint32_t *stack;   /* touched only as deep as the graph is */
    struct vertex *vertices;
    /* An edge that has been followed is rewritten in place, into a list of its target's. */
    uint32_t *edge_sources, *earlier_edges;
    /* Edges wait here while their target is fetched. A zeroed one changes nothing. */
    struct edge waiting[LOOKAHEAD];
    size_t turn;
};

static uint32_t enter(struct solver *solver, uint32_t id, uint32_t parent)
{
    uint32_t vertex = ++solver->count;
    solver->numbers[id] = vertex;
    solver->objects[vertex] = id;
    solver->parents[vertex] = parent;
    solver->vertices[vertex].semi = parent;
    return vertex;
}

static void note_edge(struct solver *solver, struct edge newest)
{
    struct edge *place = &solver->waiting[solver->turn++ % LOOKAHEAD], edge = *place;
    *place = newest;
    __builtin_prefetch(&solver->vertices[newest.to]);
    struct vertex *target = &solver->vertices[edge.to];
    if (edge.from < target->semi) {
        target->semi = edge.from;
    } else if (edge.from > edge.to && target->semi != 0) {
        solver->edge_sources[edge.index] = edge.from;
        solver->earlier_edges[edge.index] = target->last_edge;
        target->last_edge = edge.index + 1;
    }
}

static inline __attribute__((always_inline)) void expect_edge(const struct solver *solver,
                                                              uint32_t edge)
{
    __builtin_prefetch(&solver->numbers[solver->graph->targets[edge]]);
    __builtin_prefetch(&solver->graph->first_ref[solver->graph->targets[edge]]);
}

static void search_from(struct solver *solver, uint32_t start)
{
    const uint32_t *first_ref = solver->graph->first_ref, *targets = solver->graph->targets;
    uint32_t vertex = enter(solver, start, 0), depth = 0;
    uint32_t edge = first_ref[start], end = first_ref[start + 1];
    for (;;) {
        while (edge < end) {
            uint32_t id = targets[edge], known = solver->numbers[id];
            if (end - edge > 2 * LOOKAHEAD) {
                expect_edge(solver, edge + 2 * LOOKAHEAD);
                __builtin_prefetch(&targets[first_ref[targets[edge + LOOKAHEAD]]]);
            }
            if (known) {
                note_edge(solver, (struct edge){.index = edge, .from = vertex, .to = known});
                edge++;
                continue;
            }
            solver->stack[depth++] = edge + 1;
            vertex = enter(solver, id, vertex);
            edge = first_ref[id];
            end = first_ref[id + 1];
            for (uint32_t i = 0; i < end - edge && i < 2 * LOOKAHEAD; i++)
                expect_edge(solver, edge + i);
        }
        if (depth > LOOKAHEAD)
            __builtin_prefetch(&targets[solver->stack[depth - LOOKAHEAD]]);
        if (depth > LOOKAHEAD / 2 &&
            solver->stack[depth - LOOKAHEAD / 2] < solver->graph->ref_count)
            expect_edge(solver, solver->stack[depth - LOOKAHEAD / 2]);
        if (depth == 0)
            return;
        vertex = solver->parents[vertex];
        edge = solver->stack[--depth];
        end = first_ref[solver->objects[vertex] + 1];
    }
}

static void number_vertices(struct solver *solver)
{
    search_from(solver, 1);
    for (size_t i = 0; i < LOOKAHEAD; i++)
        note_edge(solver, (struct edge){0});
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

/* Starts on the edges into the vertices that come next, one stage for each. */
static inline __attribute__((always_inline)) void
expect_vertices(const struct solver *solver, const struct link *links, uint32_t vertex)
{
    for (uint32_t stage = 0; stage < STAGES; stage++) {
        uint32_t edge = solver->vertices[vertex - 3 * (STAGES - stage)].last_edge, steps = stage;
        for (; edge && steps > 0; edge = solver->earlier_edges[edge - 1], steps--) {
            uint32_t above = solver->edge_sources[edge - 1];
            for (uint32_t step = 1; step < steps && above > vertex; step++)
                above = links[above].ancestor;
            __builtin_prefetch(&links[above]);
        }
        if (edge) {
            __builtin_prefetch(&solver->edge_sources[edge - 1]);
            __builtin_prefetch(&solver->earlier_edges[edge - 1]);
        }
    }
}

static bool find_semidominators(struct solver *solver)
{
    struct link *links = memory_large((size_t)solver->count + 1, sizeof *links);
    if (!links)
        return false;
    for (uint32_t vertex = solver->count; vertex > 0; vertex--) {
        if (vertex > 3 * STAGES)
            expect_vertices(solver, links, vertex);
        uint32_t semi = solver->vertices[vertex].semi;
        for (uint32_t edge = solver->vertices[vertex].last_edge; edge && semi;
             edge = solver->earlier_edges[edge - 1]) {
            uint32_t source = solver->edge_sources[edge - 1];
            uint32_t candidate = least_semi_above(links, solver->stack, source, vertex);
            if (candidate < semi)
                semi = candidate;
        }
        solver->vertices[vertex].semi = semi;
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

uint32_t *semi_nca_solve(struct graph *graph)
{
    size_t limit = (size_t)graph->object_count + 1;
    struct solver solver = {
        .graph = graph,
        .numbers = memory_large(limit, sizeof *solver.numbers),
        .objects = memory_large(limit, sizeof *solver.objects),
        .parents = memory_large(limit, sizeof *solver.parents),
        .stack = memory_large(limit, sizeof *solver.stack),
        .vertices = memory_large(limit, sizeof *solver.vertices),
        .edge_sources = graph->targets,
        .earlier_edges = (uint32_t *)graph->slots,
    };
    bool ok = solver.numbers && solver.objects && solver.parents && solver.stack && solver.vertices;
    if (ok)
        number_vertices(&solver);
    memory_large_free(solver.numbers);
    memory_large_free(graph->first_ref);
    graph->first_ref = NULL;
    ok = ok && find_semidominators(&solver);
    graph_free(graph);
    memory_large_free(solver.stack);
    ok = ok && climb_to_dominators(&solver);
    memory_large_free(solver.vertices);

    uint32_t *dominators = ok ? memory_large(limit, sizeof *dominators) : NULL;
    for (uint32_t vertex = 1; dominators && vertex <= solver.count; vertex++)
        dominators[solver.objects[vertex]] = solver.objects[solver.parents[vertex]];
    memory_large_free(solver.objects);
    memory_large_free(solver.parents);
    return dominators;
}
