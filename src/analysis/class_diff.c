#include "analysis/class_diff.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/array.h"

/* Returns the size of the part of `*module` that matters, and moves it there. */
static size_t module_stem(const char **module)
{
    static const char core_library[] = "System.Private.CoreLib";
    const char *stem = *module ? *module : "";
    for (const char *at = stem; *at; at++) {
        if (*at == '/' || *at == '\\')
            stem = at + 1;
    }
    size_t size = strlen(stem);
    const char *extension = strrchr(stem, '.');
    if (extension && (strcasecmp(extension, ".dll") == 0 || strcasecmp(extension, ".exe") == 0))
        size = (size_t)(extension - stem);
    bool is_mono_core = size == strlen("mscorlib") && strncmp(stem, "mscorlib", size) == 0;
    *module = is_mono_core ? core_library : stem;
    return is_mono_core ? strlen(core_library) : size;
}

bool class_matcher_number(struct class_matcher *matcher, const struct class_name *class,
                          size_t *number, struct error *error)
{
    const char *module = class->module;
    size_t name_size = strlen(class->name) + 1, module_size = module_stem(&module);
    if (!array_reserve(&matcher->key, &matcher->key_capacity, name_size + module_size, error))
        return false;
    memcpy(matcher->key, class->name, name_size);
    memcpy(matcher->key + name_size, module, module_size);
    size_t known = matcher->numbers.count;
    int64_t *value = map_insert(&matcher->numbers, matcher->key, name_size + module_size, error);
    if (!value)
        return false;
    if (matcher->numbers.count > known)
        *value = (int64_t)known;
    *number = (size_t)*value;
    return true;
}

const char *class_matcher_name(const struct class_matcher *matcher, size_t number)
{
    return map_key(&matcher->numbers, number);
}

void class_matcher_free(struct class_matcher *matcher)
{
    map_free(&matcher->numbers);
    free(matcher->key);
    *matcher = (struct class_matcher){0};
}

static bool add_stat(struct class_diff *diff, struct class_matcher *matcher, enum diff_side side,
                     const struct class_stat *stat, const struct class_garbage *garbage,
                     struct error *error)
{
    if (stat->live_count <= 0)
        return true;
    const struct class_name *class = class_catalog_name(diff->catalogs[side], stat->class_id);
    if (!class)
        return error_set(error, "a snapshot names a class that its file lacks; the file is "
                                "damaged, so use another copy");
    size_t number;
    if (!class_matcher_number(matcher, class, &number, error) ||
        !array_reserve(&diff->changes, &diff->capacity, number + 1, error))
        return false;
    diff->count = matcher->numbers.count;
    struct class_change *change = &diff->changes[number];
    change->name = class->name;
    change->module = class->module;
    if (__builtin_add_overflow(change->count[side], stat->live_count, &change->count[side]) ||
        __builtin_add_overflow(change->bytes[side], stat->live_bytes, &change->bytes[side]))
        return error_set(error, "a class is larger than any heap; the file is damaged, so use "
                                "another copy");
    if (garbage) {
        const struct class_garbage *dead = &garbage[stat->class_id];
        change->garbage[side].count += dead->count;
        change->garbage[side].bytes +=
            dead->bytes < stat->live_bytes ? dead->bytes : stat->live_bytes;
    }
    return true;
}

static bool add_side(struct class_diff *diff, struct class_matcher *matcher, enum diff_side side,
                     struct store *store, const struct snapshot *snapshot, bool finds_garbage,
                     struct error *error)
{
    struct class_garbage *garbage = NULL;
    struct class_stat *stats = NULL;
    size_t count = 0;
    bool done = snapshot_class_stats(store, snapshot->snapshot_id, &stats, &count, error) &&
                class_catalog_load(store, snapshot->recording_id, &diff->catalogs[side], error) &&
                (!finds_garbage ||
                 reach_garbage_by_class(store, snapshot, class_catalog_limit(diff->catalogs[side]),
                                        &garbage, error));
    for (size_t i = 0; done && i < count; i++)
        done = add_stat(diff, matcher, side, &stats[i], garbage, error);
    free(garbage);
    free(stats);
    return done;
}

bool class_diff_compute(struct store *before_store, const struct snapshot *before,
                        struct store *after_store, const struct snapshot *after, bool finds_garbage,
                        struct class_diff *diff, struct error *error)
{
    struct class_matcher matcher = {0};
    *diff = (struct class_diff){0};
    bool done = add_side(diff, &matcher, DIFF_BEFORE, before_store, before, finds_garbage, error) &&
                add_side(diff, &matcher, DIFF_AFTER, after_store, after, finds_garbage, error);
    class_matcher_free(&matcher);
    return done;
}

void class_diff_free(struct class_diff *diff)
{
    free(diff->changes);
    for (size_t side = 0; side < COUNT_OF(diff->catalogs); side++) {
        if (diff->catalogs[side])
            class_catalog_free(diff->catalogs[side]);
    }
    *diff = (struct class_diff){0};
}
