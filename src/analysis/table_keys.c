#include "analysis/table_keys.h"

#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "analysis/references.h"
#include "analysis/value_text.h"

enum { TRIED_ENTRIES = 4096 };

/* Keeps the last few of what it is given. */
struct search {
    const struct heap *heap;
    struct table_keys *keys;
    uint32_t ids[SHOWN_KEYS];
    size_t id_count;
    bool takes_any_field;
    struct error *error;
};

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && strcmp(text + strlen(text) - strlen(end), end) == 0;
}

/* What follows the name of an entry's key in `field`, or NULL. In a set the item is the key. */
static const char *after_key(const char *field, bool is_set)
{
    const char *key = is_set ? "value" : "key";
    field += *field == '[' ? strcspn(field, ".") : 0;
    field += strspn(field, "._");
    size_t size = strcspn(field, ".");
    return size == strlen(key) && strncasecmp(field, key, size) == 0 ? field + size : NULL;
}

static bool is_set(const struct heap *heap, uint32_t id)
{
    return strstr(heap_class_of(heap, id), "System.Collections.Generic.HashSet<") ==
           heap_class_of(heap, id);
}

static void keep(struct table_keys *keys, const struct table_key_text *key)
{
    if (keys->count == SHOWN_KEYS)
        memmove(keys->keys, keys->keys + 1, --keys->count * sizeof *key);
    keys->keys[keys->count++] = *key;
}

static void append(struct table_key_text *key, const char *text, size_t size)
{
    size = size < KEY_CAPACITY - key->size ? size : KEY_CAPACITY - key->size;
    memcpy(key->text + key->size, text, size);
    key->size += (uint32_t)size;
}

/* The fields of a struct stand side by side. */
static void append_value(struct table_key_text *key, const struct field_value *value)
{
    struct value_text text = value_text(value);
    append(key, "/", key->size > 0);
    append(key, text.text, strlen(text.text));
}

/* How many entries have ever been used; those after them look like ones in use. */
static bool count_used_entries(const struct heap *heap, uint32_t table_id, uint64_t *count,
                               struct error *error)
{
    struct value_cursor cursor;
    struct field_value value;
    bool ok = value_cursor_start(&cursor, heap->reader, table_id, table_id, error);
    bool has_last_index = false;
    *count = 0;
    while (ok && (ok = value_cursor_next(&cursor, heap->reader, &value, error)) &&
           value.object_id) {
        const char *name = value.field->name + strspn(value.field->name, "_");
        bool is_last_index = strcmp(name, "lastIndex") == 0; /* in Mono's set */
        if (is_last_index || (!has_last_index && strcmp(name, "count") == 0))
            *count = value.bits;
        has_last_index |= is_last_index;
    }
    return ok;
}

/* A removed entry has a `next` below -1, or on Mono a hash code of -1. */
static bool says_removed(const struct field_value *value)
{
    const char *name = value->field->name;
    return (strcasecmp(name, "next") == 0 && (int64_t)value->bits < -1) ||
           (strcmp(name, "hashCode") == 0 && (int64_t)value->bits == -1);
}

/* Keys that lie in the first `count` elements of an array, or in a node. */
static bool add_embedded_keys(struct search *search, uint32_t id, uint64_t count)
{
    const struct heap *heap = search->heap;
    struct value_cursor cursor;
    struct field_value value;
    struct table_key_text key = {0};
    bool is_removed = false, is_in_set = is_set(heap, id);
    if (!value_cursor_start(&cursor, heap->reader, id, id, search->error))
        return false;
    /* Formatting the keys of millions of entries would take long. */
    uint64_t first = count > TRIED_ENTRIES ? count - TRIED_ENTRIES : 0;
    for (uint32_t index = 0;; index = value.index) {
        if (!value_cursor_next(&cursor, heap->reader, &value, search->error))
            return false;
        if (!value.object_id || value.index != index) {
            if (key.size && !is_removed)
                keep(search->keys, &key);
            key.size = 0;
            is_removed = false;
        }
        if (!value.object_id || value.index >= count)
            return true;
        is_removed |= says_removed(&value);
        if (value.index >= first && !value.field->is_part &&
            after_key(value.field->name, is_in_set))
            append_value(&key, &value);
    }
}

static bool note_target(void *context, const struct ref *ref)
{
    struct search *search = context;
    if (!search->takes_any_field &&
        !after_key(heap_field_label(search->heap, ref->from_id, ref->slot, FIELD_ANY_INDEX).text,
                   is_set(search->heap, ref->from_id)))
        return true;
    if (search->id_count == SHOWN_KEYS)
        memmove(search->ids, search->ids + 1, --search->id_count * sizeof *search->ids);
    search->ids[search->id_count++] = ref->to_id;
    return true;
}

/* A string, or a box of one value. */
static bool add_key_object(struct search *search, uint32_t id)
{
    const struct heap *heap = search->heap;
    struct table_key_text key = {0};
    struct string_value string;
    struct value_text boxed;
    if (!heap_string_of(heap, id, &string, search->error) ||
        !value_text_of_box(heap->reader, id, heap_class_of(heap, id), &boxed, search->error))
        return false;
    key.is_string = string.text != NULL;
    key.string_length = string.length;
    append(&key, string.text ? string.text : boxed.text,
           string.text ? string.text_size : strlen(boxed.text));
    if (key.size || key.is_string)
        keep(search->keys, &key);
    return true;
}

static bool add_keys(struct search *search, uint32_t id, uint64_t count)
{
    search->id_count = 0;
    if (!references_each(search->heap, id, note_target, search, search->error))
        return false;
    for (size_t i = 0; i < search->id_count; i++)
        if (!add_key_object(search, search->ids[i]))
            return false;
    return search->id_count || add_embedded_keys(search, id, count);
}

static bool add_keys_of_nodes(struct search *search, uint32_t buckets)
{
    struct search nodes = *search;
    nodes.takes_any_field = true;
    bool ok = references_each(search->heap, buckets, note_target, &nodes, search->error);
    for (size_t i = 0; ok && i < nodes.id_count; i++)
        ok = add_keys(search, nodes.ids[i], 1);
    return ok;
}

bool table_keys_find(const struct heap *heap, const struct path *trunk, struct table_keys *keys,
                     struct error *error)
{
    struct search search = {.heap = heap, .keys = keys, .error = error};
    keys->count = 0;
    /* The trunk ends one step past where it fans out, or at an array that only gets longer. */
    for (size_t back = 1; heap->snapshot.has_values && back <= 2 && back <= trunk->step_count;
         back++) {
        const struct path_step *step = &trunk->steps[trunk->step_count - back];
        if (!step->class || strstr(step->class, "System.Collections.") != step->class)
            continue;
        if (ends_with(step->class, "Node[]"))
            return add_keys_of_nodes(&search, step->object_id);
        if (!ends_with(step->class, "+Entry[]") && !ends_with(step->class, "+Slot[]") &&
            !ends_with(step->class, "ucket[]"))
            continue;
        uint64_t count = 0;
        uint32_t table_id = heap->paths.parents[step->object_id];
        return (!table_id || count_used_entries(heap, table_id, &count, error)) &&
               add_keys(&search, step->object_id, count);
    }
    return true;
}
