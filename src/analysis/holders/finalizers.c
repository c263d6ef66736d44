#include "analysis/holders/finalizers.h"

#include <string.h>

#include "analysis/holder_name.h"

/* As far as the names of stack roots tell. */
static struct label find_running(const struct heap *heap)
{
    static const char end[] = ".Finalize";
    for (size_t i = 0; i < heap->root_count; i++) {
        int size = root_method_size(&heap->roots[i]), end_size = (int)strlen(end);
        if (size > end_size &&
            strncmp(heap->roots[i].name + size - end_size, end, strlen(end)) == 0)
            return label_of("%.*s", size, heap->roots[i].name);
    }
    return (struct label){""};
}

bool finalizers_note_earlier(struct finalizers *finalizers, const struct heap *heap,
                             struct error *error)
{
    size_t waiting = 0, seen = 0;
    *finalizers = (struct finalizers){.running = find_running(heap)};
    for (size_t i = 0; i < heap->root_count; i++)
        waiting += heap->roots[i].kind == ROOT_FINALIZER_QUEUE;
    for (size_t i = 0; i < heap->root_count; i++) {
        struct object object;
        if (heap->roots[i].kind != ROOT_FINALIZER_QUEUE ||
            seen++ % (waiting / FINALIZERS_SAMPLE_SIZE + 1))
            continue;
        if (!object_reader_get(heap->reader, heap->roots[i].object_id, &object, error))
            return false;
        finalizers->addresses[finalizers->address_count++] = object.address;
    }
    return true;
}

bool finalizers_note_last(struct finalizers *finalizers, const struct heap *heap,
                          const uint64_t *finalizing, struct error *error)
{
    size_t staying = 0;
    if (strcmp(find_running(heap).text, finalizers->running.text) != 0)
        finalizers->running.text[0] = '\0';
    for (size_t i = 0; i < finalizers->address_count; i++) {
        uint32_t id = 0;
        if (!object_reader_find(heap->reader, finalizers->addresses[i], &id, error))
            return false;
        staying += bits_get(finalizing, id);
    }
    finalizers->stand_still = staying && staying * 10 >= finalizers->address_count * 9;
    return true;
}
