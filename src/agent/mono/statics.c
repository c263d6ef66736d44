#include "agent/mono/statics.h"

#include <stdlib.h>

#include "agent/mono/fields.h"
#include "agent/mono/names.h"
#include "agent/mono/special_statics.h"

enum { MAX_VALUES = 1 << 18 };

/* A block is a class's vtable, or one of these plus the number of a chunk. */
enum { THREAD_BLOCKS = 1, CONTEXT_BLOCKS = THREAD_BLOCKS + SPECIAL_CHUNK_COUNT };
enum { SPECIAL_BLOCKS_END = CONTEXT_BLOCKS + SPECIAL_CHUNK_COUNT };

/* A word that looks like a reference. It is one if a field of a reference type lies there. */
struct static_value {
    uintptr_t block;
    uint32_t offset;
    bool is_named;
    uintptr_t target;
};

struct search {
    struct statics *statics;
    uintptr_t block;
    char path[FIELD_PATH_CAPACITY];
};

bool statics_open(struct statics *statics, struct walk *walk)
{
    *statics = (struct statics){walk, agent_map(MAX_VALUES * sizeof *statics->values), 0};
    return statics->values != NULL;
}

void statics_close(struct statics *statics)
{
    agent_unmap(statics->values, MAX_VALUES * sizeof *statics->values);
}

static enum root_kind kind_of(uintptr_t block)
{
    return block < CONTEXT_BLOCKS ? ROOT_THREAD_STATIC : ROOT_STATIC;
}

static void note_block(struct statics *statics, uintptr_t block, const uintptr_t *words,
                       size_t size)
{
    for (size_t i = 0; i < size / sizeof *words; i++) {
        uintptr_t word = words[i];
        if (!may_be_address(word) || word % sizeof word)
            continue;
        if (statics->count == MAX_VALUES)
            walk_add_root(statics->walk, kind_of(block), word, NULL);
        else
            statics->values[statics->count++] =
                (struct static_value){block, (uint32_t)(i * sizeof word), false, word};
    }
}

void statics_note(struct statics *statics, const struct range *range)
{
    if (range->source == MONO_ROOT_SOURCE_STATIC) {
        note_block(statics, (uintptr_t)range->key, range->start, range->size);
        return;
    }
    uintptr_t first =
        range->source == MONO_ROOT_SOURCE_THREAD_STATIC ? THREAD_BLOCKS : CONTEXT_BLOCKS;
    note_block(statics, first, range->start, range->size);
    if (range->size != SPECIAL_FIRST_CHUNK_SIZE || range->start[0] != (uintptr_t)range->start)
        return;
    for (unsigned chunk = 1; chunk < SPECIAL_CHUNK_COUNT && range->start[chunk]; chunk++)
        note_block(statics, first + chunk, (const uintptr_t *)range->start[chunk],
                   special_chunk_size(chunk));
}

static int compare_places(const void *left, const void *right)
{
    const struct static_value *a = left, *b = right;
    if (a->block != b->block)
        return a->block < b->block ? -1 : 1;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

/* A thread static has a value in each thread. */
static void add_named_roots(void *context, uint64_t offset, const char *name)
{
    struct search *search = context;
    struct statics *statics = search->statics;
    struct static_value place = {.block = search->block, .offset = (uint32_t)offset};
    struct static_value *value =
        bsearch(&place, statics->values, statics->count, sizeof place, compare_places);
    if (!value)
        return;
    while (value > statics->values && compare_places(value - 1, &place) == 0)
        value--;
    for (; value < statics->values + statics->count && compare_places(value, &place) == 0;
         value++) {
        walk_add_root(statics->walk, kind_of(value->block), value->target, name);
        value->is_named = true;
    }
}

static struct field_visitor begin_search(struct search *search, uintptr_t block, MonoClass *klass)
{
    search->block = block;
    struct field_visitor visitor = {add_named_roots, search,
                                    text_begin(search->path, sizeof search->path)};
    names_add_class(&visitor.path, klass);
    return visitor;
}

static void name_special_static(const struct special_static *found, void *search)
{
    if (found->chunk >= SPECIAL_CHUNK_COUNT)
        return;
    uintptr_t block = (found->is_per_context ? CONTEXT_BLOCKS : THREAD_BLOCKS) + found->chunk;
    struct field_visitor visitor = begin_search(search, block, mono_field_get_parent(found->field));
    fields_visit(&visitor, found->field, found->offset);
}

void statics_add_roots(struct statics *statics)
{
    qsort(statics->values, statics->count, sizeof *statics->values, compare_places);
    struct search search = {.statics = statics};
    bool knows_special_fields = special_statics_each(name_special_static, &search);
    for (size_t i = 0; i < statics->count; i++) {
        const struct static_value *value = &statics->values[i];
        if (value->block < SPECIAL_BLOCKS_END) {
            if (!value->is_named && !knows_special_fields)
                walk_add_root(statics->walk, kind_of(value->block), value->target, NULL);
        } else if (value->block != search.block) {
            MonoClass *klass = mono_vtable_class((MonoVTable *)value->block);
            struct field_visitor visitor = begin_search(&search, value->block, klass);
            fields_visit_statics(&visitor, klass);
        }
    }
}
