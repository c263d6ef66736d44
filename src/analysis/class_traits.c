#include "analysis/class_traits.h"

#include <stdlib.h>
#include <string.h>

static enum state_machine machine_by_fields(const struct class_layout *layout)
{
    if (!layout || layout->field_count == 0)
        return MACHINE_UNKNOWN;
    for (size_t i = 0; i < layout->field_count; i++)
        if (strstr(layout->fields[i].name, "<>t__builder"))
            return MACHINE_ASYNC;
    return MACHINE_ITERATOR;
}

static bool starts_with(const char *text, const char *start)
{
    return text && strncmp(text, start, strlen(start)) == 0;
}

struct class_traits class_traits_of(const struct heap *heap, uint32_t class_id)
{
    const struct class_name *class = class_catalog_name(heap->catalog, class_id);
    const struct class_layout *layout = class_catalog_layout(heap->catalog, class_id);
    if (!class)
        return (struct class_traits){.kind = CLASS_THIRD_PARTY};
    return (struct class_traits){
        .kind = class_kind_of(class, layout, NULL),
        .machine = strstr(class->name, ">d") ? machine_by_fields(layout) : MACHINE_UNKNOWN,
        .has_namesake = bits_get(heap->namesakes, class_id),
    };
}

bool class_keeps_singletons(const char *class)
{
    static const char container[] = "Microsoft.Extensions.DependencyInjection.";
    if (!starts_with(class, container))
        return false;
    const char *name = strrchr(class, '.') + 1, *end = strstr(name, "CallSite");
    return strcmp(name, "ServiceDescriptor") == 0 || (end && strcmp(end, "CallSite") == 0);
}

bool object_is_singleton(const struct heap *heap, uint32_t holder_id, int32_t slot, uint32_t id)
{
    if (!class_keeps_singletons(heap_class_of(heap, holder_id)))
        return false;
    struct label field = heap_field_label(heap, holder_id, slot, FIELD_ANY_INDEX);
    if (*field.text)
        return strcmp(field.text, "<Value>k__BackingField") == 0 ||
               strstr(field.text, "mplementationInstance");
    /* A .gcdump names no field. The holder's other fields lead only to the framework's objects, so
     * any other object is the singleton. */
    return class_traits_of(heap, heap->class_ids[id]).kind > CLASS_GENERATED &&
           !name_is_framework(heap_class_of(heap, id));
}

/* Returns the size. Of a longer name only the start counts, which is all that a label holds. */
static size_t drop_namespaces(const char *name, struct label *bare)
{
    size_t size = 0, word = 0;
    for (; *name && size < sizeof bare->text; name++) {
        if (*name == '.') {
            size = word;
            continue;
        }
        bare->text[size++] = *name;
        if (*name == '<' || *name == ' ' || *name == '+')
            word = size;
    }
    return size;
}

uint64_t *class_find_namesakes(const struct class_catalog *catalog, struct error *error)
{
    uint32_t limit = class_catalog_limit(catalog);
    uint64_t *namesakes = bits_new(limit);
    uint32_t *firsts = memory_array(limit, sizeof *firsts); /* the first with the same bare name */
    struct map seen = {0};
    bool ok = (namesakes && firsts) || error_no_memory(error);
    for (uint32_t id = 1; ok && id < limit; id++) {
        const struct class_name *class = class_catalog_name(catalog, id);
        if (!class)
            continue;
        struct label bare;
        int64_t *first = map_insert(&seen, bare.text, drop_namespaces(class->name, &bare), error);
        ok = first;
        if (!first)
            break;
        *first = *first ? *first : id;
        firsts[id] = (uint32_t)*first;
        if (strcmp(class->name, class_catalog_name(catalog, firsts[id])->name) != 0)
            bits_set(namesakes, firsts[id]);
    }
    for (uint32_t id = 1; ok && id < limit; id++)
        if (bits_get(namesakes, firsts[id]))
            bits_set(namesakes, id);
    map_free(&seen);
    free(firsts);
    if (!ok)
        free(namesakes);
    return ok ? namesakes : NULL;
}
