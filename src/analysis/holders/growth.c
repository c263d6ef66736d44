#include "analysis/holders/growth.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/holders/owners.h"
#include "analysis/holders/search.h"
#include "analysis/holders/tallies.h"
#include "base/array.h"
#include "store/query.h"

enum {
    SETS_PER_OBJECT = 2,      /* bytes: a bit in each set of a scene and of its search */
    READING_BYTES = 24 << 20, /* for decoding chunks, unless the snapshot is smaller */
};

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

struct label growth_field_label(const struct growth *growth, uint32_t object, int64_t slot,
                                enum field_style style)
{
    struct label label;
    class_catalog_field(growth->scene.heap->catalog,
                        columns_class_id(&growth->scene.columns, object), slot, style, label.text,
                        sizeof label.text);
    return label;
}

/* --- One snapshot at a time --- */

static void close_scene(struct scene *scene)
{
    heap_close(scene->heap);
    columns_free(&scene->columns);
    free(scene->classes);
    standing_free(&scene->standing);
    memory_large_free(scene->ambient);
    charges_free(&scene->charges);
    *scene = (struct scene){0};
}

void growth_set_aside(struct growth *growth)
{
    columns_set_aside(&growth->scene.columns);
    charges_set_aside(&growth->scene.charges);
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

/* With no columns yet, and an empty standing. */
static bool open_scene(struct growth *growth, const struct leak_input *input, struct error *error)
{
    struct scene *scene = &growth->scene;
    close_scene(scene);
    if (!heap_open_bare(input->store, input->snapshot, &scene->heap, error))
        return false;
    for (size_t i = 0; i < scene->heap->root_count; i++)
        scene->has_conservative_roots |= scene->heap->roots[i].is_conservative;
    scene->classes = memory_array(class_catalog_limit(scene->heap->catalog), sizeof(uint32_t));
    return (scene->classes ? number_classes(growth, error) : error_no_memory(error)) &&
           standing_create(scene->heap->object_count, &scene->standing, error);
}

/* The first pass. */
static bool count_snapshot(struct growth *growth, const struct leak_input *input, size_t at,
                           struct packed_standing *packed, struct error *error)
{
    struct scene *scene = &growth->scene;
    return open_scene(growth, input, error) &&
           (growth->last_judged_kind != ROOT_KIND_COUNT ||
            standing_add_spared(input->store, input->snapshot, &scene->standing, error)) &&
           columns_read(scene->heap, NULL, &scene->columns, error) &&
           standing_add_reached(scene->heap, &scene->columns, growth->last_judged_kind,
                                &scene->standing, error) &&
           standing_pack(&scene->standing, scene->heap->object_count, packed, error) &&
           owners_count(growth, at, error);
}

/* The search names only the fields of owners. The paths in the last snapshot may name any. */
static bool read_with_slots(struct growth *growth, bool is_last, struct error *error)
{
    struct scene *scene = &growth->scene;
    uint32_t limit = class_catalog_limit(scene->heap->catalog);
    bool *wants_slots = memory_array(limit, sizeof *wants_slots);
    if (!wants_slots)
        return error_no_memory(error);
    for (uint32_t id = 0; id < limit; id++)
        wants_slots[id] = is_last || growth->classes[scene->classes[id]].is_owner;
    bool ok = columns_read(scene->heap, wants_slots, &scene->columns, error);
    free(wants_slots);
    if (ok && is_last)
        scene->columns.slot_codes = memory_set_aside(scene->columns.slot_codes);
    return ok;
}

/* The second pass. */
static bool charge_snapshot(struct growth *growth, const struct leak_input *input, size_t at,
                            struct packed_standing *packed, struct error *error)
{
    struct scene *scene = &growth->scene;
    bool is_last = at + 1 == growth->snapshot_count;
    if (!open_scene(growth, input, error))
        return false;
    uint64_t count = scene->heap->object_count;
    standing_unpack(packed, scene->heap->object_count, &scene->standing);
    packed_standing_free(packed);
    if (!read_with_slots(growth, is_last, error) ||
        !memory_plan((SEARCH_PER_OBJECT + SETS_PER_OBJECT) * count, count, error) ||
        !search_charge(growth, error))
        return false;
    if (is_last)
        columns_set_refs_aside(&scene->columns);
    else
        columns_free_refs(&scene->columns);
    return memory_plan(TALLIES_PER_OBJECT * count, count, error) &&
           tallies_add_up(growth, at, error) &&
           (at + 2 != growth->snapshot_count ||
            finalizers_note_earlier(&growth->finalizers, scene->heap, error));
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

/* For the snapshot that needs most, so that a refusal or a warning comes before the work. */
static bool plan_memory(const struct leak_input *inputs, size_t input_count, struct error *error)
{
    uint64_t most = 0, its_count = 0;
    for (size_t i = 0; i < input_count; i++) {
        uint64_t count = (uint64_t)inputs[i].snapshot->stored_object_count;
        uint64_t bytes =
            columns_size(inputs[i].snapshot) + (SEARCH_PER_OBJECT + SETS_PER_OBJECT) * count;
        its_count = bytes > most ? count : its_count;
        most = bytes > most ? bytes : most;
    }
    return memory_plan(most + (most < READING_BYTES ? most : READING_BYTES), its_count, error);
}

static bool take_both_passes(const struct leak_input *inputs, struct growth *growth,
                             struct packed_standing *standings, struct error *error)
{
    size_t conservative_count = 0;
    for (size_t i = 0; i < growth->snapshot_count; i++) {
        if (!count_snapshot(growth, &inputs[i], i, &standings[i], error))
            return false;
        conservative_count += growth->scene.has_conservative_roots;
    }
    growth->keeps_conservative_apart = conservative_count == growth->snapshot_count;
    if (!owners_choose(growth, error))
        return false;
    for (size_t i = 0; i < growth->snapshot_count; i++)
        if (!charge_snapshot(growth, &inputs[i], i, &standings[i], error))
            return false;
    return true;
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
    struct packed_standing standings[LEAKS_MAX_SNAPSHOTS] = {0};
    bool ok = plan_memory(inputs, input_count, error) &&
              take_both_passes(inputs, growth, standings, error);
    for (size_t i = 0; i < input_count; i++)
        packed_standing_free(&standings[i]);
    if (!ok)
        return false;
    growth->has_ages = growth->scene.columns.has_generation_1 && last->snapshot->after_full_gc &&
                       last[-1].snapshot->after_full_gc &&
                       strcmp(last->snapshot->method, "import") != 0;
    return finalizers_note_last(&growth->finalizers, growth->scene.heap,
                                growth->scene.standing.finalizing, error);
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
