/* Rounds of analysis/junctions.h, each on no more than the last one left open, and Semi-NCA where
 * they stop paying. A round sees only the ends of edges and what lies above those. */
#include "analysis/dominators.h"

#include "analysis/junctions.h"
#include "analysis/semi_nca.h"
#include "analysis/slices.h"

enum {
    LOOKAHEAD = 48,
    EDGES_AT_ONCE = 4096,
    MOST_LEVELS = 40,    /* each round but the last two halves the edges */
    OPEN_PER_DEPTH = 16, /* with fewer, it is a ring or the like, of which a round settles little */
};

/* A tangle, and the number that each of its vertices has in the next. */
struct level {
    struct tangle tangle;
    uint32_t *numbers;
};

/* `gather` reads `from` at each key, and `scatter` writes `to` there. */
struct look_up {
    const uint32_t *keys, *from;
    uint32_t *to;
};

static void gather(const void *context, size_t first, size_t end)
{
    const struct look_up job = *(const struct look_up *)context;
    for (size_t i = first; i < end; i++) {
        if (end - i > LOOKAHEAD)
            __builtin_prefetch(&job.from[job.keys[i + LOOKAHEAD]]);
        job.to[i] = job.from[job.keys[i]];
    }
}

/* Only key 0 may repeat, and is left out. With no `from`, the values are the indexes. */
static void scatter(const void *context, size_t first, size_t end)
{
    const struct look_up job = *(const struct look_up *)context;
    uint32_t nowhere;
    for (size_t i = first; i < end; i++) {
        if (end - i > LOOKAHEAD)
            __builtin_prefetch(&job.to[job.keys[i + LOOKAHEAD]]);
        *(job.keys[i] ? &job.to[job.keys[i]] : &nowhere) = job.from ? job.from[i] : (uint32_t)i;
    }
}

struct lifting {
    uint32_t *numbers;
    const uint32_t *parents;               /* by vertex, as `numbers` is */
    const uint32_t *vertices, *dominators; /* by number */
};

static void lift_slice(const void *context, size_t first, size_t end)
{
    const struct lifting job = *(const struct lifting *)context;
    for (size_t vertex = first; vertex < end; vertex++) {
        if (end - vertex > LOOKAHEAD) {
            __builtin_prefetch(&job.dominators[job.numbers[vertex + LOOKAHEAD]]);
            __builtin_prefetch(&job.vertices[job.dominators[job.numbers[vertex + LOOKAHEAD / 2]]]);
        }
        uint32_t number = job.numbers[vertex], has_none = (uint32_t)(number > 0) - 1;
        job.numbers[vertex] =
            job.vertices[job.dominators[number]] | (job.parents[vertex] & has_none);
    }
}

/* `numbers` lead from `count` vertices to those of `solved`, whose parents are their dominators.
 * They become dominators too; a vertex without a number has its parent. */
static bool lift(uint32_t *numbers, uint32_t count, const uint32_t *parents,
                 const struct tangle *solved)
{
    uint32_t *vertices = memory_large((size_t)solved->count + 1, sizeof *vertices);
    if (!vertices)
        return false;
    slices_run(scatter, &(struct look_up){.keys = numbers, .to = vertices}, (size_t)count + 1);
    slices_run(lift_slice, &(struct lifting){numbers, parents, vertices, solved->parents},
               (size_t)count + 1);
    memory_large_free(vertices);
    return true;
}

/* Numbers the level's vertices, and rewrites its edges in those numbers. */
static bool renumber(struct level *level, uint32_t **lasts)
{
    const struct tangle *tangle = &level->tangle;
    struct edge *edges = tangle->edges;
    uint64_t *is_end = memory_large(bits_size(tangle->count), 1);
    for (size_t i = 0; is_end && i < tangle->edge_count; i++) {
        bits_set(is_end, edges[i].from);
        bits_set(is_end, edges[i].to);
    }
    const uint32_t *numbers = level->numbers = is_end ? tangle_number(tangle, is_end, lasts) : NULL;
    memory_large_free(is_end);
    for (size_t i = 0; numbers && i < tangle->edge_count; i++)
        edges[i] = (struct edge){numbers[edges[i].from], numbers[edges[i].to]};
    return numbers;
}

/* Semi-NCA's objects are the vertices plus one. Each one's references are counted two places on, so
 * that placing them leaves `first_ref` right. */
static void fill_graph(const struct tangle *tangle, struct graph *graph)
{
    const uint32_t *parents = tangle->parents;
    const struct edge *edges = tangle->edges;
    uint32_t *next = graph->first_ref + 2, *counts = next + 1, *targets = graph->targets;
    for (uint32_t vertex = 1; vertex <= tangle->count; vertex++)
        counts[parents[vertex]]++;
    for (size_t i = 0; i < tangle->edge_count; i++)
        counts[edges[i].from]++;
    for (uint32_t vertex = 1; vertex <= tangle->count; vertex++)
        counts[vertex] += counts[vertex - 1];
    for (uint32_t vertex = 1; vertex <= tangle->count; vertex++)
        targets[next[parents[vertex]]++] = vertex + 1;
    for (size_t i = 0; i < tangle->edge_count; i++)
        targets[next[edges[i].from]++] = edges[i].to + 1;
}

static void drop_edges(struct tangle *tangle)
{
    memory_large_free(tangle->edges);
    tangle->edges = NULL;
}

/* Makes the tangle's parents its dominators. */
static bool solve_by_semi_nca(struct tangle *tangle, uint32_t object_count, struct error *error)
{
    uint32_t count = tangle->count;
    uint64_t refs = (uint64_t)count + tangle->edge_count;
    if (refs >= UINT32_MAX)
        return error_set(error, "the snapshot has too many references to find what retains what; "
                                "report, paths and sql still work");
    struct graph graph = {0};
    if (!memory_plan((4 + SEMI_NCA_BYTES_PER_OBJECT) * (uint64_t)count +
                         (4 + SEMI_NCA_BYTES_PER_REF) * refs,
                     object_count, error) ||
        !graph_create_without_slots(count + 2, (uint32_t)refs, &graph, error)) {
        graph_free(&graph);
        return false;
    }
    graph.object_count = count + 1;
    fill_graph(tangle, &graph);
    tangle_free(tangle);
    uint32_t top = 1;
    uint32_t *dominators = semi_nca_solve(&graph, &(struct id_list){.ids = &top, .count = 1}, 1);
    *tangle = (struct tangle){.count = count, .parents = dominators};
    if (!dominators)
        return error_no_memory(error);
    dominators[0] = 0;
    for (uint32_t vertex = 1; vertex <= count; vertex++)
        dominators[vertex] = dominators[vertex + 1] - 1;
    return true;
}

static bool propose(struct round *round, uint32_t object_count, struct error *error)
{
    if (!round_propose(round))
        return error_no_memory(error);
    uint64_t bytes = sizeof(struct edge) * (round->noted_count + round->open_count);
    return round->open_count == 0 || (memory_plan(bytes, object_count, error) &&
                                      (round_reopen(round) || error_no_memory(error)));
}

/* A round settles little of a ring. Nor does it where many ways lead into a structure with links
 * both up and down, as from a compiler's caches into its syntax trees. */
static bool would_another_pay(const struct round *round)
{
    return round->greatest_depth <= round->open_count / OPEN_PER_DEPTH &&
           round->open_count <= round->left.count / 2;
}

static bool begin_level(struct level *level, uint32_t **lasts, uint32_t object_count,
                        struct error *error)
{
    return memory_plan(DOMINATORS_BYTES_PER_OBJECT * (uint64_t)level->tangle.count, object_count,
                       error) &&
           (renumber(level, lasts) || error_no_memory(error));
}

/* Gives `next` the edges, and only the vertices at their ends and above those. */
static bool trim(struct level *level, struct tangle *next, uint32_t object_count,
                 struct error *error)
{
    struct tangle *tangle = &level->tangle;
    uint32_t *lasts;
    if (!begin_level(level, &lasts, object_count, error))
        return false;
    *next = (struct tangle){lasts[0], lasts, tangle->edges, tangle->edge_count};
    tangle->edges = NULL;
    for (uint32_t vertex = 1; vertex <= tangle->count; vertex++)
        next->parents[level->numbers[vertex]] = level->numbers[tangle->parents[vertex]];
    next->parents[0] = 0;
    if (next->count > tangle->count / 2) { /* else the search takes less room than a round did */
        tangle->parents = memory_set_aside(tangle->parents);
        level->numbers = memory_set_aside(level->numbers);
    }
    return true;
}

static bool play_round(struct level *level, struct tangle *next, bool *wants_round,
                       uint32_t object_count, struct error *error)
{
    struct tangle *tangle = &level->tangle;
    uint32_t *lasts;
    if (!begin_level(level, &lasts, object_count, error))
        return false;
    struct round round;
    bool ok = round_begin(&round, lasts) || error_no_memory(error);
    if (ok)
        round_note(&round, tangle->edges, tangle->edge_count);
    ok = ok && propose(&round, object_count, error);
    if (ok && round.open_count)
        round_keep(&round, tangle->edges, tangle->edge_count);
    round_end(&round);
    drop_edges(tangle);
    *next = round.left;
    *wants_round = would_another_pay(&round) && next->edge_count <= tangle->edge_count / 2;
    return ok;
}

/* Makes the tangle's parents its dominators. */
static bool solve(struct tangle *tangle, bool wants_round, uint32_t object_count,
                  struct error *error)
{
    struct level levels[MOST_LEVELS] = {0};
    levels[0].tangle = *tangle;
    size_t last = 0;
    bool ok = true;
    for (; ok && wants_round && levels[last].tangle.edge_count > 0; last++)
        ok = play_round(&levels[last], &levels[last + 1].tangle, &wants_round, object_count, error);
    size_t edge_count = levels[last].tangle.edge_count;
    if (ok && edge_count > 0 && edge_count < levels[last].tangle.count / 2) {
        ok = trim(&levels[last], &levels[last + 1].tangle, object_count, error);
        last++;
    }
    ok = ok && (edge_count == 0 || solve_by_semi_nca(&levels[last].tangle, object_count, error));
    for (; last > 0; last--) {
        struct level *level = &levels[last - 1];
        ok = ok && (lift(level->numbers, level->tangle.count, level->tangle.parents,
                         &levels[last].tangle) ||
                    error_no_memory(error));
        tangle_free(&levels[last].tangle);
        memory_large_free(level->tangle.parents);
        level->tangle.parents = level->numbers;
    }
    *tangle = levels[0].tangle;
    return ok;
}

/* The first round works on the heap itself, whose edges would take too much room as pairs. */

/* Sets a bit for each end of a cross reference and for all on its path, and counts them. */
static uint32_t mark_involved(const struct cross_refs *cross, const uint32_t *parents,
                              uint64_t *is_involved)
{
    struct delta_reader sources = delta_reader_of(&cross->sources);
    for (uint32_t i = 0; i < cross->count; i++) {
        bits_set(is_involved, delta_read(&sources));
        bits_set(is_involved, cross->targets[i]);
    }
    for (size_t i = 0; i < cross->rooted.count; i++)
        bits_set(is_involved, cross->rooted.ids[i]);
    path_tree_mark_paths(parents, cross->object_count, is_involved);
    uint32_t count = 0;
    for (uint32_t word = 0; word <= cross->object_count / 64; word++)
        count += (uint32_t)__builtin_popcountll(is_involved[word]);
    return count;
}

/* Gives the ids of the involved objects, from index 1 and each after its parent. */
static uint32_t *list_involved(const struct cross_refs *cross, const struct path_tree *paths,
                               uint32_t *count)
{
    uint64_t *is_involved = memory_large(bits_size(cross->object_count), 1);
    if (!is_involved)
        return NULL;
    uint32_t last = *count = mark_involved(cross, paths->parents, is_involved);
    uint32_t *ids = memory_large((size_t)last + 1, sizeof *ids);
    const uint32_t *order = paths->order;
    for (uint32_t vertex = 1; ids && vertex <= last; order++) {
        ids[vertex] = *order;
        vertex += bits_get(is_involved, *order);
    }
    memory_large_free(is_involved);
    return ids;
}

/* In the order of a breadth-first search, parents come in the order of their children. */
static void find_parents(const uint32_t *ids, const uint32_t *parent_ids,
                         const struct tangle *involved)
{
    uint32_t *parents = involved->parents, count = involved->count;
    gather(&(struct look_up){.keys = ids, .from = parent_ids, .to = parents}, 0, (size_t)count + 1);
    for (uint32_t vertex = 1, parent = 0; vertex <= count; vertex++) {
        if (!parents[vertex])
            continue;
        while (ids[parent] != parents[vertex])
            parent++;
        parents[vertex] = parent;
    }
}

/* As `tangle_number`, by object id. */
static uint32_t *number_objects(const struct cross_refs *cross, const struct path_tree *paths,
                                struct shelf *shelf, uint32_t **lasts)
{
    struct tangle involved = {0};
    uint32_t *ids = list_involved(cross, paths, &involved.count);
    shelf_release(shelf);
    involved.parents = ids ? memory_large((size_t)involved.count + 1, sizeof *ids) : NULL;
    if (involved.parents)
        find_parents(ids, paths->parents, &involved);
    shelf_settle(shelf);
    uint32_t count = involved.count;
    uint32_t *numbers = involved.parents ? tangle_number(&involved, NULL, lasts) : NULL;
    tangle_free(&involved);
    uint32_t *by_id = numbers ? memory_large((size_t)cross->object_count + 1, sizeof *by_id) : NULL;
    if (by_id)
        slices_run(scatter, &(struct look_up){.keys = ids, .from = numbers, .to = by_id},
                   (size_t)count + 1);
    if (numbers && !by_id)
        memory_large_free(*lasts);
    memory_large_free(numbers);
    memory_large_free(ids);
    return by_id;
}

/* The targets must be numbers already. */
static void give_edges(const struct cross_refs *cross, const uint32_t *numbers, struct round *round,
                       void (*take)(struct round *, const struct edge *, size_t))
{
    struct delta_reader sources = delta_reader_of(&cross->sources);
    struct edge edges[EDGES_AT_ONCE];
    for (uint32_t done = 0, count; done < cross->count; done += count) {
        count = cross->count - done < EDGES_AT_ONCE ? cross->count - done : EDGES_AT_ONCE;
        for (uint32_t i = 0; i < count; i++)
            edges[i] = (struct edge){numbers[delta_read(&sources)], cross->targets[done + i]};
        take(round, edges, count);
    }
}

/* The top is never entered, so no root's edge is kept. */
static bool play_first_round(const struct cross_refs *cross, const uint32_t *numbers,
                             struct round *round, struct error *error)
{
    slices_run(gather,
               &(struct look_up){.keys = cross->targets, .from = numbers, .to = cross->targets},
               cross->count);
    give_edges(cross, numbers, round, round_note);
    for (size_t i = 0; i < cross->rooted.count; i++)
        round_note(round, &(struct edge){0, numbers[cross->rooted.ids[i]]}, 1);
    if (!propose(round, cross->object_count, error))
        return false;
    if (round->open_count)
        give_edges(cross, numbers, round, round_keep);
    return true;
}

bool dominators_find(struct cross_refs *cross, const struct path_tree *paths, struct shelf *shelf,
                     uint32_t **dominators, struct error *error)
{
    uint32_t count = cross->object_count, *lasts;
    uint32_t *numbers = number_objects(cross, paths, shelf, &lasts);
    *dominators = NULL;
    if (!numbers) {
        cross_refs_free(cross);
        return error_no_memory(error);
    }
    struct round round;
    bool ok = (round_begin(&round, lasts) || error_no_memory(error)) &&
              play_first_round(cross, numbers, &round, error);
    round_end(&round);
    cross_refs_free(cross);
    ok = ok && solve(&round.left, would_another_pay(&round), count, error) &&
         (lift(numbers, count, paths->parents, &round.left) || error_no_memory(error));
    tangle_free(&round.left);
    if (ok)
        *dominators = numbers;
    else
        memory_large_free(numbers);
    return ok;
}
