/* What to call a heap's objects, fields and holders. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/heap.h"

enum { LONGEST_MARKED_NAME = sizeof(struct label) - 64 }; /* so that the mark is never cut off */

bool heap_is_alive(const struct heap *heap, uint32_t id)
{
    return heap_is_reached(heap, id) ||
           (heap->snapshot.after_full_gc && !heap->snapshot.has_all_roots);
}

bool heap_may_be_held(const struct heap *heap, uint32_t id)
{
    return heap_is_reached(heap, id) ||
           !(heap->snapshot.has_all_roots || bits_get(heap->frozen, id));
}

struct label label_of(const char *format, ...)
{
    struct label label;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    return label;
}

const char *heap_class_name(const struct heap *heap, uint32_t class_id)
{
    const struct class_name *class = class_catalog_name(heap->catalog, class_id);
    return class ? class->name : "<unknown class>";
}

const char *heap_class_of(const struct heap *heap, uint32_t id)
{
    return heap_class_name(heap, heap->class_ids[id]);
}

const struct root *heap_root_of(const struct heap *heap, uint32_t id)
{
    if (!heap_is_reached(heap, id))
        return NULL;
    while (heap->paths.parents[id])
        id = heap->paths.parents[id];
    return &heap->roots[heap->paths.via[id]];
}

struct label root_label(const struct root *root)
{
    const char *noun = root->kind == ROOT_STRONG || root->kind == ROOT_PINNED ? " handle"
                       : root->kind == ROOT_OTHER                             ? " root"
                                                                              : "";
    struct label label;
    snprintf(label.text, sizeof label.text, "%s%s%s%.*s%s", root_kind_name(root->kind), noun,
             root->name ? " " : "", root->is_conservative ? LONGEST_MARKED_NAME : -1,
             root->name ? root->name : "", root->is_conservative ? CONSERVATIVE_MARK : "");
    return label;
}

const char *unreached_label(const struct snapshot *snapshot)
{
    return snapshot->has_all_roots ? "garbage" : "garbage, or held by a stack or handle";
}

struct label heap_holder_label(const struct heap *heap, uint32_t id)
{
    const struct root *root = heap_root_of(heap, id);
    if (root)
        return root_label(root);
    struct label label;
    snprintf(label.text, sizeof label.text, "%s",
             bits_get(heap->frozen, id) ? "frozen segment" : unreached_label(&heap->snapshot));
    return label;
}

bool heap_number_label(struct map *labels, const char *label, uint32_t *number, struct error *error)
{
    int64_t *known = map_insert(labels, label, strlen(label), error);
    if (!known)
        return false;
    if (*known == 0)
        *known = (int64_t)labels->count;
    *number = (uint32_t)(*known - 1);
    return true;
}

bool heap_number_holders(const struct heap *heap, struct map *labels, uint32_t **holder_ids,
                         struct error *error)
{
    uint32_t *ids = memory_array((size_t)heap->object_count + 1, sizeof *ids);
    uint32_t like_unreached[2] = {0, 0}; /* an earlier one, by whether it is frozen */
    bool ok = ids || error_no_memory(error);
    for (uint32_t i = 0; ok && i < heap->object_count; i++) {
        uint32_t id = heap->paths.order[i], like = heap->paths.parents[id];
        if (!heap_is_reached(heap, id)) {
            like = like_unreached[bits_get(heap->frozen, id)];
            like_unreached[bits_get(heap->frozen, id)] = id;
        }
        if (like)
            ids[id] = ids[like];
        else
            ok = heap_number_label(labels, heap_holder_label(heap, id).text, &ids[id], error);
    }
    if (!ok)
        free(ids);
    *holder_ids = ok ? ids : NULL;
    return ok;
}

struct label heap_field_label(const struct heap *heap, uint32_t from_id, int64_t slot,
                              enum field_style style)
{
    struct label label;
    class_catalog_field(heap->catalog, heap->class_ids[from_id], slot, style, label.text,
                        sizeof label.text);
    return label;
}

bool heap_is_statics_table(const struct heap *heap, uint32_t id)
{
    if (heap->paths.parents[id] || !heap_is_reached(heap, id))
        return false;
    enum root_kind kind = heap->roots[heap->paths.via[id]].kind;
    struct object object;
    struct error ignored;
    return (kind == ROOT_STRONG || kind == ROOT_PINNED) &&
           strcmp(heap_class_of(heap, id), "System.Object[]") == 0 &&
           object_reader_get(heap->reader, id, &object, &ignored) && object.space != SPACE_SMALL;
}
