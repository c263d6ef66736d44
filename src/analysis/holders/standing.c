#include "analysis/holders/standing.h"

#include <stdlib.h>

/* The order in which roots take objects; analysis/path_tree.h has it in finer steps. */
enum turn { TURN_JUDGED, TURN_UNJUDGED, TURN_FINALIZER_QUEUE, TURN_COUNT };

/* A breadth-first search. */
struct marker {
    const struct heap *heap;
    const struct columns *columns;
    enum root_kind last_judged_kind;
    uint64_t *seen, *seen_before; /* the latter as the turn began */
    uint32_t *queue;
};

static size_t word_count(uint32_t object_count)
{
    return bits_size(object_count) / sizeof(uint64_t);
}

bool standing_create(uint32_t object_count, struct standing *standing, struct error *error)
{
    *standing = (struct standing){0};
    for (size_t i = 0; i < STANDING_SET_COUNT; i++)
        if (!(standing->sets[i] = object_set_new(object_count)))
            return error_no_memory(error);
    return true;
}

void standing_free(struct standing *standing)
{
    for (size_t i = 0; i < STANDING_SET_COUNT; i++)
        memory_large_free(standing->sets[i]);
    *standing = (struct standing){0};
}

static enum turn turn_of(const struct marker *marker, enum root_kind kind)
{
    return kind == ROOT_FINALIZER_QUEUE      ? TURN_FINALIZER_QUEUE
           : kind > marker->last_judged_kind ? TURN_UNJUDGED
                                             : TURN_JUDGED;
}

/* Whether the turn's roots reach anything new. */
static bool spread(const struct marker *marker, enum turn turn, bool is_conservative)
{
    const struct columns columns = *marker->columns;
    uint64_t *seen = marker->seen;
    uint32_t *queue = marker->queue, count = 0;
    for (size_t i = 0; i < marker->heap->root_count; i++) {
        const struct root *root = &marker->heap->roots[i];
        if (turn_of(marker, root->kind) == turn && root->is_conservative == is_conservative &&
            !bits_get(seen, root->object_id)) {
            bits_set(seen, root->object_id);
            queue[count++] = root->object_id;
        }
    }
    for (uint32_t done = 0; done < count; done++) {
        columns_expect(&columns, queue, done, count);
        for (struct ref_range refs = columns_refs(&columns, queue[done]); refs.at < refs.end;
             refs.at++) {
            uint32_t target = columns.targets[refs.at];
            if (!bits_get(seen, target)) {
                bits_set(seen, target);
                queue[count++] = target;
            }
        }
    }
    return count > 0;
}

/* Leaves alone the words that gain nothing, so that the pages of an empty set take no memory. */
static void add_word(uint64_t *set, size_t word, uint64_t bits)
{
    if (bits)
        set[word] |= bits;
}

static void take_turn(const struct marker *marker, enum turn turn, bool is_conservative,
                      struct standing *standing)
{
    if (!spread(marker, turn, is_conservative))
        return;
    bool is_queue = turn == TURN_FINALIZER_QUEUE;
    bool is_judged =
        turn == TURN_JUDGED || (is_queue && marker->last_judged_kind >= ROOT_FINALIZER_QUEUE);
    for (size_t word = 0; word < word_count(marker->heap->object_count); word++) {
        uint64_t fresh = marker->seen[word] & ~marker->seen_before[word];
        add_word(marker->seen_before, word, fresh);
        add_word(standing->alive, word, is_judged ? fresh : 0);
        add_word(standing->conservative, word, is_conservative ? fresh : 0);
        add_word(standing->finalizing, word, is_queue ? fresh : 0);
    }
}

bool standing_add_reached(const struct heap *heap, const struct columns *columns,
                          enum root_kind last_judged_kind, struct standing *standing,
                          struct error *error)
{
    uint32_t count = heap->object_count;
    const struct marker marker = {.heap = heap,
                                  .columns = columns,
                                  .last_judged_kind = last_judged_kind,
                                  .seen = object_set_new(count),
                                  .seen_before = object_set_new(count),
                                  .queue = memory_large(count, sizeof *marker.queue)};
    bool has_memory = marker.seen && marker.seen_before && marker.queue;
    for (int is_conservative = 0; has_memory && is_conservative < 2; is_conservative++)
        for (enum turn turn = 0; turn < TURN_COUNT; turn++)
            take_turn(&marker, turn, is_conservative, standing);
    for (size_t word = 0; has_memory && word < word_count(count); word++)
        add_word(standing->immortal, word, columns->frozen[word] & ~marker.seen[word]);
    memory_large_free(marker.seen);
    memory_large_free(marker.seen_before);
    memory_large_free(marker.queue);
    return has_memory || error_no_memory(error);
}

bool standing_add_spared(struct store *store, const struct snapshot *snapshot,
                         struct standing *standing, struct error *error)
{
    struct heap *heap;
    if (!heap_open(store, snapshot, HEAP_OBJECTS, &heap, error))
        return false;
    for (uint64_t i = heap->totals->reached_count; i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i], parent = heap->paths.parents[id];
        if (parent ? !bits_get(standing->alive, parent) : bits_get(heap->frozen, id))
            continue;
        bits_set(standing->alive, id);
        if (!parent)
            bits_set(standing->unrooted, id);
    }
    heap_close(heap);
    return true;
}

static bool pack_set(const uint64_t *set, size_t count, struct packed_set *packed)
{
    size_t kept = 0;
    if (!(packed->differs = bits_new(count)))
        return false;
    for (size_t word = 0; word < count; word++)
        if (set[word] != (word ? set[word - 1] : 0)) {
            bits_set(packed->differs, word);
            kept++;
        }
    if (!(packed->words = memory_array(kept, sizeof *packed->words)))
        return false;
    for (size_t word = 0, at = 0; word < count; word++)
        if (bits_get(packed->differs, word))
            packed->words[at++] = set[word];
    return true;
}

bool standing_pack(const struct standing *standing, uint32_t object_count,
                   struct packed_standing *packed, struct error *error)
{
    *packed = (struct packed_standing){0};
    for (size_t i = 0; i < STANDING_SET_COUNT; i++)
        if (!pack_set(standing->sets[i], word_count(object_count), &packed->sets[i]))
            return error_no_memory(error);
    return true;
}

void standing_unpack(const struct packed_standing *packed, uint32_t object_count,
                     struct standing *standing)
{
    for (size_t i = 0; i < STANDING_SET_COUNT; i++) {
        const uint64_t *next = packed->sets[i].words;
        uint64_t bits = 0;
        for (size_t word = 0; word < word_count(object_count); word++) {
            bits = bits_get(packed->sets[i].differs, word) ? *next++ : bits;
            add_word(standing->sets[i], word, bits);
        }
    }
}

void packed_standing_free(struct packed_standing *packed)
{
    for (size_t i = 0; i < STANDING_SET_COUNT; i++) {
        free(packed->sets[i].differs);
        free(packed->sets[i].words);
    }
    *packed = (struct packed_standing){0};
}
