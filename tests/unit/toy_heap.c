#include "toy_heap.h"

#include <string.h>

#include "base/array.h"

static struct toy begin(const char *path, enum store_mode mode)
{
    struct toy toy = {0};
    MUST(store_open(path, mode, &toy.store, &fixture_error));
    MUST(recording_begin(toy.store, &(struct recording){0}, &toy.recording_id, &fixture_error));
    return toy;
}

struct toy toy_begin(void)
{
    return begin("toy", STORE_TEMPORARY);
}

struct toy toy_begin_in_file(const char *name)
{
    return begin(scratch_path(name), STORE_APPEND);
}

static uint32_t class_named(struct toy *toy, const char *name)
{
    static const struct class_field fields[] = {
        {8 * NEXT, "next"}, {8 * LEFT, "left"}, {8 * RIGHT, "right"}, {8 * ITEMS, "items"}};
    static const struct class_layout plain = {.fields = fields, .field_count = COUNT_OF(fields)};
    static const struct class_layout array = {.array_start = 8 * FIRST_ELEMENT, .element_size = 8};
    uint32_t id;
    MUST(class_intern(toy->store, &(struct class_name){.name = name}, &id, &fixture_error));
    for (size_t i = toy->object_count; i-- > 0;)
        if (toy->objects[i].class_id == id)
            return id;
    MUST(class_set_layout(toy->store, toy->recording_id, id, class_is_array(name) ? &array : &plain,
                          &fixture_error));
    return id;
}

uint32_t toy_object(struct toy *toy, const char *class, uint64_t size)
{
    struct object object = {.size = size, .class_id = class_named(toy, class)};
    MUST(
        array_reserve(&toy->objects, &toy->object_capacity, toy->object_count + 1, &fixture_error));
    toy->objects[toy->object_count++] = object;
    return (uint32_t)toy->object_count;
}

void toy_ref(struct toy *toy, uint32_t from_id, int64_t slot, uint32_t to_id)
{
    MUST(array_reserve(&toy->refs, &toy->ref_capacity, toy->ref_count + 1, &fixture_error));
    toy->refs[toy->ref_count++] = (struct ref){.from_id = from_id, .to_id = to_id, .slot = slot};
}

uint32_t toy_child(struct toy *toy, uint32_t from_id, int64_t slot, const char *class,
                   uint64_t size)
{
    uint32_t id = toy_object(toy, class, size);
    toy_ref(toy, from_id, slot, id);
    return id;
}

uint32_t toy_root(struct toy *toy, enum root_kind kind, const char *name, uint32_t id)
{
    MUST(array_reserve(&toy->roots, &toy->root_capacity, toy->root_count + 1, &fixture_error));
    toy->roots[toy->root_count++] = (struct root){.object_id = id, .kind = kind, .name = name};
    return id;
}

uint32_t toy_stack_word(struct toy *toy, const char *name, uint32_t id)
{
    toy_root(toy, ROOT_STACK, name, id);
    toy->roots[toy->root_count - 1].is_conservative = true;
    return id;
}

static int by_source(const void *left, const void *right)
{
    const struct ref *a = left, *b = right;
    if (a->from_id != b->from_id)
        return a->from_id < b->from_id ? -1 : 1;
    return (a->slot > b->slot) - (a->slot < b->slot);
}

struct snapshot toy_store(struct toy *toy, bool has_all_roots)
{
    struct snapshot_writer *writer;
    struct snapshot snapshot = snapshot_blank();
    struct class_stat *stats = calloc(toy->object_count + 1, sizeof *stats);
    REQUIRE(stats);
    if (toy->ref_count)
        qsort(toy->refs, toy->ref_count, sizeof *toy->refs, by_source);
    MUST(snapshot_writer_begin(toy->store, toy->recording_id, &writer, &fixture_error));
    for (size_t i = 0, ref = 0; i < toy->object_count; i++) {
        const struct object *object = &toy->objects[i];
        stats[i] = (struct class_stat){
            .class_id = object->class_id, .live_count = 1, .live_bytes = (int64_t)object->size};
        MUST(snapshot_writer_add_object(writer, object, &fixture_error));
        for (; ref < toy->ref_count && toy->refs[ref].from_id == i + 1; ref++)
            MUST(snapshot_writer_add_ref(writer, toy->refs[ref].to_id, toy->refs[ref].slot,
                                         &fixture_error));
    }
    for (size_t i = 0; i < toy->root_count; i++)
        MUST(snapshot_writer_add_root(writer, &toy->roots[i], &fixture_error));
    snapshot.time_ns = 0;
    snapshot.is_full = true;
    snapshot.has_all_roots = has_all_roots;
    MUST(snapshot_writer_commit(writer, &snapshot, stats, toy->object_count, &fixture_error));
    free(stats);
    toy->object_count = toy->ref_count = toy->root_count = 0;
    return snapshot;
}

struct heap *toy_open(struct toy *toy, bool has_all_roots)
{
    struct snapshot snapshot = toy_store(toy, has_all_roots);
    struct heap *heap;
    MUST(heap_open(toy->store, &snapshot, HEAP_ALL, &heap, &fixture_error));
    REQUIRE(heap);
    return heap;
}

void toy_end(struct toy *toy)
{
    free(toy->objects);
    free(toy->refs);
    free(toy->roots);
    fixture_close(toy->store);
}
