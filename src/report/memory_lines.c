#include "report/memory_lines.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/classes.h"

/* A member of `states` at each moment, to initialise an array. */
#define EACH(figure)                                                                               \
    {                                                                                              \
        states[MOMENT_BEFORE].figure, states[MOMENT_NOW].figure                                    \
    }

struct builder {
    const struct memory_state *states;
    struct memory_lines *lines;
    struct error *error;
};

static const struct memory_line blank_line = {.size = UNMEASURED,
                                              .unowned_count = UNMEASURED,
                                              .counts = {UNMEASURED, UNMEASURED},
                                              .bytes = {UNMEASURED, UNMEASURED}};

static bool is_measured(const int64_t figures[MOMENT_COUNT])
{
    return figures[MOMENT_BEFORE] != UNMEASURED || figures[MOMENT_NOW] != UNMEASURED;
}

/* Leaves out a line that has no figure. */
static bool add_line(struct builder *builder, const char *name, struct memory_line line)
{
    struct memory_lines *lines = builder->lines;
    if (!is_measured(line.counts) && !is_measured(line.bytes))
        return true;
    if (!array_reserve(&lines->items, &lines->capacity, lines->count + 1, builder->error))
        return false;
    if (name && !(line.name = strdup(name)))
        return error_no_memory(builder->error);
    lines->items[lines->count++] = line;
    return true;
}

bool memory_part_is_shown(enum memory_part part, bool is_split)
{
    if (part == MEMORY_MALLOC_USED || part == MEMORY_MALLOC_FREE)
        return is_split;
    return part != MEMORY_MALLOC || !is_split;
}

const char *memory_part_meaning(enum memory_part part)
{
    static const char *const meanings[MEMORY_PART_COUNT] = {
        [MEMORY_OBJECTS] = "managed objects, with any garbage",
        [MEMORY_GC_FREE] = "GC free space: kept for new objects",
        [MEMORY_GC_BOOKKEEPING] = "the GC's tables",
        [MEMORY_MALLOC] = "of the runtime and native libraries",
        [MEMORY_MALLOC_USED] = "of the runtime and native libraries",
        [MEMORY_MALLOC_FREE] = "freed, but kept by malloc",
        [MEMORY_JIT_CODE] = "compiled methods and stubs",
        [MEMORY_LOADER_HEAPS] = "the runtime's records of types",
        [MEMORY_STACKS] = "of all threads",
        [MEMORY_IMAGES] = "mapped assemblies and libraries",
        [MEMORY_OTHER] = "all the rest",
    };
    return meanings[part];
}

static bool add_parts(struct builder *builder)
{
    const struct memory_state *states = builder->states;
    const int64_t unsplit[] = EACH(memory.parts[MEMORY_MALLOC]);
    for (enum memory_part part = 0; part < MEMORY_PART_COUNT; part++) {
        struct memory_line line = blank_line;
        line.meaning = memory_part_meaning(part);
        for (int moment = 0; moment < MOMENT_COUNT; moment++)
            line.bytes[moment] = process_memory_part(&states[moment].memory, part);
        if (memory_part_is_shown(part, !is_measured(unsplit)) &&
            !add_line(builder, memory_part_name(part), line))
            return false;
    }
    return true;
}

static int64_t kernel_bytes(const struct process_figures *figures)
{
    const int64_t shares[] = {figures->container_anonymous_bytes, figures->container_file_bytes,
                              figures->container_shared_bytes};
    int64_t rest = figures->container_bytes;
    for (size_t i = 0; i < COUNT_OF(shares); i++) {
        if (shares[i] == UNMEASURED || shares[i] > rest)
            return UNMEASURED;
        rest -= shares[i];
    }
    return rest;
}

static bool add_container(struct builder *builder)
{
    const struct memory_state *states = builder->states;
    const struct {
        const char *name, *meaning;
        bool is_detail;
        int64_t bytes[MOMENT_COUNT];
    } rows[] = {
        {"container", "its cgroup's count, of all processes", false,
         EACH(memory.figures.container_bytes)},
        {"anonymous", "private memory", true, EACH(memory.figures.container_anonymous_bytes)},
        {"file cache", "given up when memory runs short", true,
         EACH(memory.figures.container_file_bytes)},
        {"shared", "tmpfs and shared memory", true, EACH(memory.figures.container_shared_bytes)},
        {"kernel",
         "the rest: page tables, sockets",
         true,
         {kernel_bytes(&states[MOMENT_BEFORE].memory.figures),
          kernel_bytes(&states[MOMENT_NOW].memory.figures)}},
        {"container limit", "the kernel kills beyond it", false, EACH(snapshot.memory_limit_bytes)},
        {"gc limit", "the most that the GC's heap may take", false, EACH(snapshot.gc_limit_bytes)},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct memory_line line = blank_line;
        line.meaning = rows[i].meaning;
        line.is_detail = rows[i].is_detail;
        memcpy(line.bytes, rows[i].bytes, sizeof line.bytes);
        if (!add_line(builder, rows[i].name, line))
            return false;
    }
    return true;
}

static bool add_count(struct builder *builder, const char *name, bool is_detail,
                      const int64_t counts[MOMENT_COUNT])
{
    struct memory_line line = blank_line;
    line.is_detail = is_detail;
    memcpy(line.counts, counts, sizeof line.counts);
    return add_line(builder, name, line);
}

static bool add_counts(struct builder *builder)
{
    static const char *const descriptors[OPEN_FILE_KIND_COUNT] = {
        [OPEN_FILES] = "files",
        [OPEN_SOCKETS] = "sockets",
        [OPEN_PIPES] = "pipes",
        [OPEN_OTHERS] = "other descriptors",
    };
    const struct memory_state *states = builder->states;
#define COUNTS(figure) (const int64_t[]) EACH(memory.figure)
    bool ok =
        add_count(builder, "threads", false, COUNTS(figures.thread_count)) &&
        add_count(builder, "assemblies", false, COUNTS(figures.assembly_count)) &&
        add_count(builder, "dynamic assemblies", true, COUNTS(figures.dynamic_assembly_count)) &&
        add_count(builder, "dynamic methods", false, COUNTS(figures.dynamic_method_count)) &&
        add_count(builder, "gc handles", false, COUNTS(figures.handle_count));
    for (enum gc_handle_kind kind = 0; ok && kind < GC_HANDLE_KIND_COUNT; kind++) {
        char name[32];
        snprintf(name, sizeof name, "%s handles", gc_handle_kind_name(kind));
        ok = add_count(builder, name, true, COUNTS(handles[kind]));
    }
    ok = ok && add_count(builder, "open descriptors", false, COUNTS(figures.fd_count));
    for (int kind = 0; ok && kind < OPEN_FILE_KIND_COUNT; kind++)
        ok = add_count(builder, descriptors[kind], true, COUNTS(open_files[kind]));
    return ok;
#undef COUNTS
}

static bool add_images(struct builder *builder, enum memory_moment moment)
{
    const struct process_memory *memory = &builder->states[moment].memory;
    for (size_t i = 0; i < memory->image_count; i++) {
        struct memory_line line = blank_line;
        line.bytes[moment] = memory->images[i].resident_bytes;
        if (!add_line(builder, memory->images[i].path, line))
            return false;
    }
    return true;
}

static bool add_sizes(struct builder *builder, enum memory_moment moment)
{
    const struct process_memory *memory = &builder->states[moment].memory;
    for (size_t i = 0; i < memory->size_count; i++) {
        const struct malloc_size *size = &memory->sizes[i];
        struct memory_line line = blank_line;
        line.size = size->size;
        line.counts[moment] = size->count;
        line.bytes[moment] = size->size * size->count;
        if (moment == MOMENT_NOW)
            line.unowned_count = size->unowned_count;
        if (!add_line(builder, NULL, line))
            return false;
    }
    return true;
}

static bool add_owners(struct builder *builder, enum memory_moment moment)
{
    const struct memory_state *state = &builder->states[moment];
    struct class_catalog *catalog;
    if (state->memory.owner_count == 0)
        return true;
    if (!class_catalog_load(state->store, 0, &catalog, builder->error))
        return false;
    bool ok = true;
    for (size_t i = 0; ok && i < state->memory.owner_count; i++) {
        const struct native_owner *owner = &state->memory.owners[i];
        const struct class_name *class = class_catalog_name(catalog, owner->class_id);
        struct memory_line line = blank_line;
        line.counts[moment] = owner->count;
        line.bytes[moment] = owner->bytes;
        ok = class ? add_line(builder, class->name, line)
                   : store_damaged(state->store, "an owner has no class", builder->error);
    }
    class_catalog_free(catalog);
    return ok;
}

static int descending(int64_t a, int64_t b)
{
    return (a < b) - (a > b);
}

static int by_subject(const void *left, const void *right)
{
    const struct memory_line *a = left, *b = right;
    return a->name ? strcmp(a->name, b->name) : descending(a->size, b->size);
}

static int by_bytes(const void *left, const void *right)
{
    const struct memory_line *a = left, *b = right;
    int order = descending(a->bytes[MOMENT_NOW], b->bytes[MOMENT_NOW]);
    return order ? order : by_subject(a, b);
}

static void add_figure(int64_t *sum, int64_t figure)
{
    if (figure != UNMEASURED)
        *sum = figure + (*sum == UNMEASURED ? 0 : *sum);
}

/* Joins the lines of one subject. Only the largest are stored, so a figure that is missing at one
 * moment stays unknown, and what is missing now is left out. */
static void pair_up(struct memory_lines *lines)
{
    struct memory_line *items = lines->items;
    size_t last = 0;
    if (lines->count == 0)
        return;
    qsort(items, lines->count, sizeof *items, by_subject);
    for (size_t i = 1; i < lines->count; i++) {
        if (by_subject(&items[last], &items[i]) != 0) {
            items[++last] = items[i];
            continue;
        }
        for (int moment = 0; moment < MOMENT_COUNT; moment++) {
            add_figure(&items[last].counts[moment], items[i].counts[moment]);
            add_figure(&items[last].bytes[moment], items[i].bytes[moment]);
        }
        add_figure(&items[last].unowned_count, items[i].unowned_count);
        free(items[i].name);
    }
    lines->count = last + 1;
    qsort(items, lines->count, sizeof *items, by_bytes);
    while (lines->count > 0 && items[lines->count - 1].bytes[MOMENT_NOW] == UNMEASURED)
        free(items[--lines->count].name);
}

static bool add_paired(struct builder *builder, bool (*add)(struct builder *, enum memory_moment))
{
    if (!add(builder, MOMENT_BEFORE) || !add(builder, MOMENT_NOW))
        return false;
    pair_up(builder->lines);
    return true;
}

bool memory_lines_make(const struct memory_state states[MOMENT_COUNT], enum memory_listing listing,
                       struct memory_lines *lines, struct error *error)
{
    struct builder builder = {states, lines, error};
    *lines = (struct memory_lines){0};
    switch (listing) {
    case LISTING_PARTS:
        return add_parts(&builder);
    case LISTING_CONTAINER:
        return add_container(&builder);
    case LISTING_COUNTS:
        return add_counts(&builder);
    case LISTING_IMAGES:
        return add_paired(&builder, add_images);
    case LISTING_SIZES:
        return add_paired(&builder, add_sizes);
    default:
        return add_paired(&builder, add_owners);
    }
}

void memory_lines_free(struct memory_lines *lines)
{
    for (size_t i = 0; i < lines->count; i++)
        free(lines->items[i].name);
    free(lines->items);
    *lines = (struct memory_lines){0};
}
