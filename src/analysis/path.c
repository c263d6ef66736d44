#include "analysis/path.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/references.h"
#include "analysis/shapes.h"
#include "base/array.h"
#include "base/units.h"

/* Of a path that does not fold, so many stretches are kept at its start and at its end. */
enum { HEAD_STRETCHES = 24, TAIL_STRETCHES = 12, MAX_FIELDS_JOINED = 4 };
/* The same for `whole`, which is thus within PATH_MAX_STEPS. */
enum { WHOLE_STRETCHES = (PATH_MAX_STEPS - 1) / LONGEST_CYCLE / 2 };
enum { LONG_PATH = 1 << 18 };

struct chain {
    const struct heap *heap;
    const struct hop *hops; /* or NULL, and then it follows the path tree through `ids` */
    const uint32_t *ids;
    uint32_t count;
    enum field_style style;
};

/* `cycle` hops, taken `repeats` times. */
struct stretch {
    uint32_t start, cycle, repeats;
};

/* A chain's first stretches, and in a ring its last. */
struct folding {
    struct stretch head[WHOLE_STRETCHES], tail[WHOLE_STRETCHES];
    size_t count;
};

static inline uint32_t id_at(const struct chain *chain, uint32_t at)
{
    return chain->ids ? chain->ids[at] : chain->hops[at].object_id;
}

static inline int32_t exact_slot_at(const struct chain *chain, uint32_t at)
{
    return chain->ids ? chain->heap->paths.via[chain->ids[at]] : chain->hops[at].slot;
}

static inline uint32_t class_at(const struct chain *chain, uint32_t at)
{
    return chain->heap->class_ids[id_at(chain, at)];
}

static int32_t slot_at(const struct chain *chain, uint32_t at)
{
    return heap_slot_in_any_element(chain->heap, id_at(chain, at - 1), exact_slot_at(chain, at));
}

static inline struct stretch stretch_at(const struct chain *chain, uint32_t start)
{
    uint32_t end = start, class_id = class_at(chain, start), left = chain->count - start;
    if (start == 0)
        return (struct stretch){start, 1, 1};
    if (class_at(chain, start - 1) == class_id) {
        while (end < chain->count && class_at(chain, end) == class_id)
            end++;
        return (struct stretch){start, 1, end - start};
    }
    if (left > 1 && class_at(chain, start + 1) == class_id) /* a run starts at the next hop */
        return (struct stretch){start, 1, 1};
    for (uint32_t cycle = 2; cycle <= LONGEST_CYCLE && 3 * cycle <= left; cycle++) {
        if (class_at(chain, start + cycle) != class_id)
            continue;
        end = start + cycle;
        while (end < chain->count && class_at(chain, end) == class_at(chain, end - cycle) &&
               slot_at(chain, end) == slot_at(chain, end - cycle))
            end++;
        if (end - start >= 3 * cycle)
            return (struct stretch){start, cycle, (end - start) / cycle};
    }
    return (struct stretch){start, 1, 1};
}

static struct label field_at(const struct chain *chain, uint32_t at, enum field_style style)
{
    if (at == 0)
        return (struct label){""};
    return heap_field_label(chain->heap, id_at(chain, at - 1), exact_slot_at(chain, at), style);
}

/* "next", or "left|right" for the way down a tree. */
static struct label fields_of_run(const struct chain *chain, const struct stretch *run)
{
    struct label joined = {""};
    int32_t slots[MAX_FIELDS_JOINED];
    size_t count = 0, size = 0;
    for (uint32_t at = run->start; at < run->start + run->repeats; at++) {
        if (at > run->start && exact_slot_at(chain, at) == exact_slot_at(chain, at - 1))
            continue;
        size_t known = 0;
        int32_t slot = slot_at(chain, at);
        while (known < count && slots[known] != slot)
            known++;
        if (known < count)
            continue;
        bool is_full = count == MAX_FIELDS_JOINED;
        size += (size_t)snprintf(joined.text + size, sizeof joined.text - size, "%s%.200s",
                                 size ? "|" : "",
                                 is_full ? "..." : field_at(chain, at, FIELD_ANY_INDEX).text);
        if (is_full)
            break;
        slots[count++] = slot;
    }
    return joined;
}

static bool add_step(struct path *path, const char *field, const char *class, struct path_step step,
                     struct error *error)
{
    if (!array_reserve(&path->steps, &path->step_capacity, path->step_count + 1, error))
        return false;
    step.field = *field ? strdup(field) : NULL;
    step.class = class ? strdup(class) : NULL;
    path->steps[path->step_count++] = step;
    return ((step.field || !*field) && (step.class || !class)) || error_no_memory(error);
}

static bool add_stretch(const struct chain *chain, const struct stretch *stretch, struct path *path,
                        struct error *error)
{
    uint32_t last_round = stretch->start + stretch->cycle * (stretch->repeats - 1);
    for (uint32_t i = 0; i < stretch->cycle; i++) {
        uint32_t at = last_round + i, id = id_at(chain, at);
        struct label field = stretch->repeats == 1 ? field_at(chain, at, chain->style)
                             : stretch->cycle == 1 ? fields_of_run(chain, stretch)
                                                   : field_at(chain, at, FIELD_ANY_INDEX);
        bool is_last = i + 1 == stretch->cycle;
        struct path_step step = {.object_id = id,
                                 .repeats = is_last ? stretch->repeats : 1,
                                 .cycle = is_last ? stretch->cycle : 1,
                                 .traits = class_traits_of(chain->heap, class_at(chain, at))};
        step.is_singleton = at > 0 && object_is_singleton(chain->heap, id_at(chain, at - 1),
                                                          exact_slot_at(chain, at), id);
        const char *method;
        if (!add_step(path, field.text, heap_class_of(chain->heap, id), step, error) ||
            !heap_method_of(chain->heap, id, &method, error))
            return false;
        if (method && !(path->steps[path->step_count - 1].method = strdup(method)))
            return error_no_memory(error);
    }
    return true;
}

static void fold(const struct chain *chain, struct folding *folding)
{
    size_t count = 0;
    for (uint32_t at = 0; at < chain->count; count++) {
        struct stretch stretch = stretch_at(chain, at);
        at += stretch.cycle * stretch.repeats;
        folding->tail[count % WHOLE_STRETCHES] = stretch;
        if (count < WHOLE_STRETCHES)
            folding->head[count] = stretch;
    }
    folding->count = count;
}

static bool add_steps(const struct chain *chain, const struct folding *folding, size_t head_count,
                      size_t tail_count, struct path *path, struct error *error)
{
    const struct stretch *tail = folding->tail;
    size_t count = folding->count;
    uint32_t head_end = 0;
    for (size_t i = 0; i < head_count && i < count; i++) {
        if (!add_stretch(chain, &folding->head[i], path, error))
            return false;
        head_end += folding->head[i].cycle * folding->head[i].repeats;
    }
    size_t first = head_count;
    if (count > head_count + tail_count) {
        first = count - tail_count;
        uint32_t resumed = tail[first % WHOLE_STRETCHES].start;
        struct path_step gap = {
            .object_id = id_at(chain, resumed - 1), .repeats = resumed - head_end, .cycle = 1};
        if (!add_step(path, "", NULL, gap, error))
            return false;
    }
    for (size_t i = first; i < count; i++)
        if (!add_stretch(chain, &tail[i % WHOLE_STRETCHES], path, error))
            return false;
    return true;
}

/* Paths are merged where they leave a collection or repeat, and by a root's name. */
static void mark_one_of_many(struct path *path, const struct root *root)
{
    bool is_many = !root || root->kind != ROOT_STATIC;
    for (size_t i = 0; i < path->step_count; i++) {
        struct path_step *step = &path->steps[i];
        is_many |= step->repeats > 1 || (i > 0 && step[-1].traits.kind == CLASS_CONTAINER);
        is_many &= !step->is_singleton;
        step->is_one_of_many = is_many;
    }
}

static bool fill_path(const struct chain *chain, const struct folding *folding,
                      const struct root *root, size_t head_count, size_t tail_count,
                      struct path *path, struct error *error)
{
    uint32_t last_id = id_at(chain, chain->count - 1);
    struct label holder = root ? root_label(root) : heap_holder_label(chain->heap, last_id);
    const char *name = root ? root->name : NULL;
    *path = (struct path){
        .holder = strdup(holder.text),
        .root_kind = root ? root_kind_name(root->kind) : NULL,
        .root_name = name ? strdup(name) : NULL,
        .is_conservative = root && root->is_conservative,
        .hop_count = chain->count,
    };
    if (!path->holder || (name && !path->root_name))
        return error_no_memory(error);
    if (!add_steps(chain, folding, head_count, tail_count, path, error))
        return false;
    if (chain->style == FIELD_ANY_INDEX)
        mark_one_of_many(path, root);
    return true;
}

static bool has_gap(const struct path *path)
{
    for (size_t i = 0; i < path->step_count; i++)
        if (!path->steps[i].class)
            return true;
    return false;
}

static bool trace(const struct chain *chain, const struct root *root, struct path *path,
                  struct error *error)
{
    struct folding folding;
    fold(chain, &folding);
    bool ok = fill_path(chain, &folding, root, HEAD_STRETCHES, TAIL_STRETCHES, path, error);
    if (ok && has_gap(path)) {
        path->whole = calloc(1, sizeof *path->whole);
        ok = path->whole ? fill_path(chain, &folding, root, WHOLE_STRETCHES, WHOLE_STRETCHES,
                                     path->whole, error)
                         : error_no_memory(error);
    }
    if (!ok)
        path_free(path);
    return ok;
}

bool path_trace_hops(const struct heap *heap, const struct root *root, const struct hop *hops,
                     uint32_t hop_count, enum field_style style, struct path *path,
                     struct error *error)
{
    struct chain chain = {.heap = heap, .hops = hops, .count = hop_count, .style = style};
    return trace(&chain, root, path, error);
}

bool path_count_items(const struct heap *heap, struct path *path, struct error *error)
{
    struct path *counted = path->whole ? path->whole : path;
    for (size_t i = 0; i < counted->step_count; i++) {
        struct path_step *step = &counted->steps[i];
        bool is_inner_array = i > 0 && step->class && class_is_array(step->class) &&
                              step[-1].traits.kind == CLASS_CONTAINER;
        if (step->class && step->traits.kind == CLASS_CONTAINER && !is_inner_array &&
            !references_count_items(heap, step->object_id, &step->item_count, error)) {
            path_free(path);
            return false;
        }
    }
    return true;
}

bool path_from_hops(const struct heap *heap, const struct root *root, const struct hop *hops,
                    uint32_t hop_count, enum field_style style, struct path *path,
                    struct error *error)
{
    return path_trace_hops(heap, root, hops, hop_count, style, path, error) &&
           path_count_items(heap, path, error);
}

bool path_to(const struct heap *heap, uint32_t id, enum field_style style, struct path *path,
             struct error *error)
{
    return path_trace(heap, id, style, path, error) && path_count_items(heap, path, error);
}

bool path_trace(const struct heap *heap, uint32_t id, enum field_style style, struct path *path,
                struct error *error)
{
    *path = (struct path){0};
    const uint32_t *parents = heap->paths.parents;
    uint32_t room = 1;
    for (uint32_t at = id; parents[at] && room < LONG_PATH; at = parents[at])
        room++;
    /* To count a long path takes as long as to read it, and room that is not touched is free. */
    room = room < LONG_PATH ? room : heap->object_count;
    uint32_t *ids = memory_large(room, sizeof *ids), first = room;
    if (!ids)
        return error_no_memory(error);
    for (; id; id = parents[id])
        ids[--first] = id;
    struct chain chain = {.heap = heap, .ids = ids + first, .count = room - first, .style = style};
    bool ok = trace(&chain, heap_root_of(heap, ids[first]), path, error);
    memory_large_free(ids);
    return ok;
}

void path_stand_for(struct path *path, const struct path *other)
{
    path = path->whole ? path->whole : path;
    other = other->whole ? other->whole : other;
    for (struct path_step *step = path->steps; step < path->steps + path->step_count; step++) {
        size_t same = 0;
        while (same < other->step_count && other->steps[same].object_id != step->object_id)
            same++;
        step->is_one_of_many |= same == other->step_count || other->steps[same].is_one_of_many;
    }
}

static void free_text(struct path *path)
{
    for (size_t i = 0; i < path->step_count; i++) {
        free(path->steps[i].field);
        free(path->steps[i].class);
        free(path->steps[i].method);
    }
    free(path->steps);
    free(path->holder);
    free(path->root_name);
}

void path_free(struct path *path)
{
    if (path->whole)
        free_text(path->whole);
    free(path->whole);
    free_text(path);
    *path = (struct path){0};
}

struct label path_step_label(const struct path_step *step)
{
    struct label label;
    struct units_text repeats = units_count(step->repeats);
    if (!step->class) {
        snprintf(label.text, sizeof label.text, "(%s more)", repeats.text);
        return label;
    }
    char suffix[80] = "";
    if (step->cycle > 1)
        snprintf(suffix, sizeof suffix, " (last %u steps x %s)", step->cycle, repeats.text);
    else if (step->repeats > 1)
        snprintf(suffix, sizeof suffix, " (x %s)", repeats.text);
    snprintf(label.text, sizeof label.text, "%.200s%s%.740s%s", step->field ? step->field : "",
             step->field ? ": " : "", step->class, suffix);
    return label;
}

char *path_text(const struct path *path)
{
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out)
        return NULL;
    fputs(path->holder ? path->holder : "", out);
    for (size_t i = 0; i < path->step_count; i++)
        fprintf(out, " -> %s", path_step_label(&path->steps[i]).text);
    if (fclose(out) == 0)
        return text;
    free(text);
    return NULL;
}
