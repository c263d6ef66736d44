#include "analysis/holders/growth.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/owners.h"
#include "analysis/holders/search.h"
#include "base/array.h"
#include "store/query.h"

/* --- Names and numbers --- */

static uint32_t number_of(struct map *map, const void *key, size_t size, struct error *error)
{
    int64_t *number = map_insert(map, key, size, error);
    if (number && *number == 0)
        *number = (int64_t)map->count;
    return number ? (uint32_t)*number : 0;
}

uint32_t growth_text_id(struct growth *growth, const char *text, struct error *error)
{
    return number_of(&growth->texts, text, strlen(text), error);
}

static bool is_static(struct holder_key key)
{
    return key.kind == ROOT_STATIC || key.kind == ROOT_THREAD_STATIC;
}

static bool is_field(struct holder_key key)
{
    return key.kind == HOLDER_FIELD || key.kind == HOLDER_UNNAMED_FIELD;
}

bool holder_is_table_of_thread_statics(const struct growth *growth, uint32_t holder)
{
    struct holder_key key = growth->holders[holder].key;
    return key.kind == ROOT_THREAD_STATIC && !*growth_text(growth, key.name);
}

bool holder_is_users(const struct growth *growth, uint32_t holder)
{
    struct holder_key key = growth->holders[holder].key;
    if (holder_is_table_of_thread_statics(growth, holder))
        return false;
    return is_static(key) ? !name_is_framework(growth_text(growth, key.name))
                          : is_field(key) && class_kind_is_user(growth->classes[key.class].kind);
}

/* A closure or an async method only borrows what it uses, and so does a struct such as a token. */
static uint8_t rank_of(const struct growth *growth, uint32_t holder)
{
    enum { OF_USERS, LIBRARY_FIELD, LIBRARY_STATIC, OF_GENERATED_CODE };
    struct holder_key key = growth->holders[holder].key;
    bool is_generated = is_field(key) && growth->classes[key.class].kind == CLASS_GENERATED;
    int rank = is_generated                      ? OF_GENERATED_CODE
               : holder_is_users(growth, holder) ? OF_USERS
               : is_field(key)                   ? LIBRARY_FIELD
                                                 : LIBRARY_STATIC;
    bool is_in_struct = key.kind == HOLDER_FIELD && strchr(growth_text(growth, key.name), '.');
    return (uint8_t)(2 * rank + is_in_struct);
}

uint32_t growth_holder_id(struct growth *growth, struct holder_key key, struct error *error)
{
    size_t known = growth->holder_keys.count;
    if (!array_reserve(&growth->holders, &growth->holder_capacity, known + 2, error))
        return 0;
    uint32_t id = number_of(&growth->holder_keys, &key, sizeof key, error);
    if (id > known) {
        growth->holders[id].key = key;
        growth->holders[id].rank = rank_of(growth, id);
        growth->holders[id].is_awaiter =
            key.kind == HOLDER_FIELD && strstr(growth_text(growth, key.name), "<>u__");
        growth->holders[id].is_local = is_field(key) &&
                                       growth->classes[key.class].kind == CLASS_GENERATED &&
                                       strstr(growth_class_name(growth, key.class), ">d");
    }
    return id;
}

/* The names of other roots than statics change from one snapshot to the next. */
uint32_t growth_root_holder(struct growth *growth, const struct root *root, struct error *error)
{
    struct holder_key key = {.kind = root->kind,
                             .is_conservative =
                                 root->is_conservative && growth->keeps_conservative_apart};
    if (is_static(key) && !(key.name = growth_text_id(growth, root->name ? root->name : "", error)))
        return 0;
    if (root->kind == ROOT_STRONG || root->kind == ROOT_PINNED)
        key.class = growth_class_id(growth, root->object_id);
    return growth_holder_id(growth, key, error);
}

uint32_t growth_tally_id(struct growth *growth, uint32_t holder, uint32_t class,
                         struct error *error)
{
    const uint32_t key[] = {holder, class};
    size_t known = growth->tally_keys.count;
    if (!array_reserve(&growth->tallies, &growth->tally_capacity, known + 2, error))
        return 0;
    uint32_t id = number_of(&growth->tally_keys, key, sizeof key, error);
    if (id > known) {
        growth->tallies[id] = (struct tally){
            .class = class, .next = growth->holders[holder].first_tally, .first_place = UINT32_MAX};
        growth->holders[holder].first_tally = id;
    }
    return id;
}

const struct tally *growth_tally(const struct growth *growth, uint32_t holder, uint32_t class)
{
    const int64_t *id =
        map_find(&growth->tally_keys, (uint32_t[]){holder, class}, 2 * sizeof class);
    return id ? &growth->tallies[*id] : NULL;
}

uint32_t growth_class_named(const struct growth *growth, const char *name)
{
    const int64_t *class = map_find(&growth->class_names, name, strlen(name));
    return class ? (uint32_t) * class : 0;
}

/* --- One snapshot at a time --- */

static void close_scene(struct scene *scene)
{
    heap_close(scene->heap);
    graph_free(&scene->graph);
    free(scene->classes);
    free(scene->alive);
    free(scene->ambient);
    charges_free(&scene->charges);
    *scene = (struct scene){0};
}

static bool number_classes(struct growth *growth, struct error *error)
{
    struct scene *scene = &growth->scene;
    const struct class_catalog *catalog = scene->heap->catalog;
    for (uint32_t id = 0; id < class_catalog_limit(catalog); id++) {
        const char *name = heap_class_name(scene->heap, id);
        size_t known = growth->class_names.count;
        if (!array_reserve(&growth->classes, &growth->class_capacity, known + 2, error) ||
            !(scene->classes[id] = number_of(&growth->class_names, name, strlen(name), error)))
            return false;
        const struct class_name *class = class_catalog_name(catalog, id);
        const struct class_layout *layout = class_catalog_layout(catalog, id);
        /* A class has a layout only in the recordings that have instances of it. */
        if (class && (layout || scene->classes[id] > known)) {
            growth->classes[scene->classes[id]].kind =
                class_kind_of(class, layout, growth->program);
            growth->classes[scene->classes[id]].is_delegate = class_is_delegate(layout);
        }
    }
    return true;
}

static void mark_alive(struct growth *growth)
{
    struct scene *scene = &growth->scene;
    const struct heap *heap = scene->heap;
    for (uint32_t i = 0; i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i], parent = heap->paths.parents[id];
        enum root_kind kind = !parent && heap_is_reached(heap, id)
                                  ? heap->roots[heap->paths.via[id]].kind
                                  : ROOT_KIND_COUNT;
        if (parent ? bits_get(scene->alive, parent)
                   : kind <= growth->last_judged_kind && !bits_get(heap->frozen, id))
            bits_set(scene->alive, id);
    }
    for (size_t i = 0; i < heap->root_count; i++)
        scene->has_conservative_roots |= heap->roots[i].is_conservative;
}

static bool open_scene(struct growth *growth, const struct leak_input *input, bool with_graph,
                       struct error *error)
{
    struct scene *scene = &growth->scene;
    close_scene(scene);
    if (!heap_open(input->store, input->snapshot, HEAP_OBJECTS, &scene->heap, error))
        return false;
    scene->classes = memory_array(class_catalog_limit(scene->heap->catalog), sizeof(uint32_t));
    scene->alive = bits_new(scene->heap->object_count);
    if (!scene->classes || !scene->alive)
        return error_no_memory(error);
    mark_alive(growth);
    return number_classes(growth, error) &&
           (!with_graph || graph_load(input->store, input->snapshot, &scene->graph, error));
}

struct adder {
    struct growth *growth;
    size_t at;
    uint32_t tally; /* of the object that was added last */
};

static bool add_object(struct adder *adder, uint32_t id, uint32_t holder, uint32_t place,
                       struct error *error)
{
    struct growth *growth = adder->growth;
    const struct heap *heap = growth->scene.heap;
    uint32_t class = growth_class_id(growth, id);
    struct growth_class *known = &growth->classes[class];
    if (holder != known->last_holder) {
        known->last_holder = holder;
        known->last_tally = holder ? growth_tally_id(growth, holder, class, error) : 0;
    }
    adder->tally = known->last_tally;
    if (!adder->tally)
        return false;
    struct tally *tally = &growth->tallies[adder->tally];
    tally->bytes[adder->at] += (int64_t)heap_size_of(heap, id);
    tally->counts[adder->at]++;
    growth->holders[holder].bytes[adder->at] += (int64_t)heap_size_of(heap, id);
    growth->holders[holder].counts[adder->at]++;
    if (heap_is_only_conservative(growth->scene.heap, id))
        growth->holders[holder].conservative_bytes[adder->at] += (int64_t)heap_size_of(heap, id);
    if (bits_get(growth->scene.ambient, id))
        growth->holders[holder].ambient_bytes[adder->at] += (int64_t)heap_size_of(heap, id);
    if (adder->at + 1 == growth->snapshot_count) {
        tally->first_place = place < tally->first_place ? place : tally->first_place;
        tally->ambient_count += bits_get(growth->scene.ambient, id);
        tally->young_count += bits_get(heap->young, id);
    }
    return true;
}

static bool mark_ambient(struct growth *growth, struct error *error)
{
    struct scene *scene = &growth->scene;
    uint32_t context = growth_class_named(growth, "System.Threading.ExecutionContext");
    scene->ambient = bits_new(scene->heap->object_count);
    for (uint32_t i = 0; scene->ambient && i < scene->charges.count; i++) {
        uint32_t id = scene->charges.order[i];
        if (growth_class_id(growth, id) == context ||
            bits_get(scene->ambient, scene->charges.parents[id]))
            bits_set(scene->ambient, id);
    }
    return scene->ambient || error_no_memory(error);
}

/* Backwards, so that all below an object is known by its turn. */
static bool add_charged(struct adder *adder, struct error *error)
{
    struct growth *growth = adder->growth;
    const struct charges *charges = &growth->scene.charges;
    int64_t *below = memory_array((size_t)growth->scene.heap->object_count + 1, sizeof *below);
    if (!below)
        return error_no_memory(error);
    for (uint32_t place = charges->count; place-- > 0;) {
        uint32_t id = charges->order[place];
        if (place >= PREFETCH_DISTANCE) {
            uint32_t later = charges->order[place - PREFETCH_DISTANCE];
            prefetch_charge(charges, later);
            __builtin_prefetch(&growth->scene.heap->class_ids[later]);
            __builtin_prefetch(&below[later]);
        }
        if (!add_object(adder, id, charges->holders[id], place, error)) {
            free(below);
            return false;
        }
        struct tally *tally = &growth->tallies[adder->tally];
        below[id] += (int64_t)heap_size_of(growth->scene.heap, id);
        below[charges->parents[id]] += below[id];
        if (below[id] > tally->heaviest[adder->at])
            tally->heaviest[adder->at] = below[id];
        if (adder->at + 1 == growth->snapshot_count)
            tally->bytes_below += below[id];
    }
    free(below);
    return true;
}

static bool add_up(struct growth *growth, size_t at, struct error *error)
{
    const struct scene *scene = &growth->scene;
    struct adder adder = {.growth = growth, .at = at};
    if (!add_charged(&adder, error))
        return false;
    uint32_t unreached = 0;
    for (uint32_t id = 1; id <= scene->heap->object_count; id++) {
        bool is_alive = bits_get(scene->alive, id);
        if (scene->charges.holders[id] ||
            (!is_alive && (growth->is_complete || bits_get(scene->heap->frozen, id))))
            continue;
        struct holder_key key = {.kind = is_alive ? HOLDER_INSTANCES : HOLDER_UNREACHED,
                                 .class = is_alive ? growth_class_id(growth, id) : 0};
        uint32_t *holder = is_alive ? &growth->classes[key.class].instances_holder : &unreached;
        if (!*holder)
            *holder = growth_holder_id(growth, key, error);
        if (!add_object(&adder, id, *holder, UINT32_MAX, error))
            return false;
    }
    return true;
}

/* --- The series --- */

static void note_what_compares(const struct leak_input *inputs, struct growth *growth)
{
    size_t count = growth->snapshot_count, complete = 0, collected = 0;
    for (size_t i = 0; i < count; i++) {
        complete += inputs[i].snapshot->has_all_roots;
        collected += inputs[i].snapshot->after_full_gc;
    }
    bool spared = complete == 0 && collected == count;
    growth->is_complete = complete == count || spared;
    growth->last_judged_kind = spared                             ? ROOT_KIND_COUNT
                               : complete > 0 && complete < count ? ROOT_THREAD_STATIC
                                                                  : ROOT_OTHER;
}

static bool keep_program(void *growth, sqlite3_stmt *row, struct error *error)
{
    char **program = &((struct growth *)growth)->program;
    return !row_text(row, 0) || (*program = strdup(row_text(row, 0))) || error_no_memory(error);
}

bool growth_measure(const struct leak_input *inputs, size_t input_count, struct growth *growth,
                    struct error *error)
{
    const struct leak_input *last = &inputs[input_count - 1];
    *growth = (struct growth){.snapshot_count = input_count};
    note_what_compares(inputs, growth);
    if (!store_each(last->store,
                    "SELECT value FROM metadata WHERE recording_id = ? AND key = 'process.name'",
                    VALUES(sql_integer(last->snapshot->recording_id)), keep_program, growth, error))
        return false;
    size_t conservative_count = 0;
    for (size_t i = 0; i < input_count; i++) {
        if (!open_scene(growth, &inputs[i], &inputs[i] == last, error) ||
            !owners_count(growth, i, error))
            return false;
        conservative_count += growth->scene.has_conservative_roots;
    }
    growth->keeps_conservative_apart = conservative_count == input_count;
    if (!owners_choose(growth, error))
        return false;
    for (size_t i = 0; i < input_count; i++) {
        if (!open_scene(growth, &inputs[i], true, error) || !search_charge(growth, error) ||
            !mark_ambient(growth, error) || !add_up(growth, i, error))
            return false;
        if (i + 2 == input_count &&
            !finalizers_note_earlier(&growth->finalizers, growth->scene.heap, error))
            return false;
    }
    growth->has_ages = growth->scene.heap->has_generation_1 && last->snapshot->after_full_gc &&
                       last[-1].snapshot->after_full_gc &&
                       strcmp(last->snapshot->method, "import") != 0;
    return finalizers_note_last(&growth->finalizers, growth->scene.heap, error);
}

void growth_free(struct growth *growth)
{
    close_scene(&growth->scene);
    struct map *maps[] = {&growth->class_names, &growth->texts, &growth->holder_keys,
                          &growth->tally_keys, &growth->list_heads};
    for (size_t i = 0; i < COUNT_OF(maps); i++)
        map_free(maps[i]);
    free(growth->classes);
    free(growth->holders);
    free(growth->tallies);
    free(growth->program);
}
