/* The record itself; memory_rows.c stores and reads it. */
#include "store/process_memory.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/internal.h"

static void unmeasure(int64_t *figures, size_t count)
{
    for (size_t i = 0; i < count; i++)
        figures[i] = UNMEASURED;
}

struct process_memory process_memory_blank(void)
{
    struct process_memory memory = {.figures = snapshot_row_blank().figures};
    unmeasure(memory.parts, MEMORY_PART_COUNT);
    unmeasure(memory.handles, GC_HANDLE_KIND_COUNT);
    unmeasure(memory.open_files, OPEN_FILE_KIND_COUNT);
    return memory;
}

void process_memory_clear(struct process_memory *memory)
{
    for (size_t i = 0; i < memory->image_count; i++)
        free(memory->images[i].path);
    free(memory->images);
    free(memory->sizes);
    free(memory->owners);
    *memory = process_memory_blank();
}

static bool require_possible(bool is_possible, struct error *error)
{
    return is_possible ||
           error_set(error, "cannot store a snapshot with impossible figures of its memory; its "
                            "source is damaged");
}

static bool is_figure(int64_t figure)
{
    return figure >= 0 && figure <= MAX_MEMORY_FIGURE;
}

static bool size_is_possible(struct malloc_size size)
{
    return size.size > 0 && size.count >= 0 && size.count <= MAX_MEMORY_FIGURE / size.size &&
           size.unowned_count >= UNMEASURED && size.unowned_count <= size.count;
}

static bool owner_is_possible(struct native_owner owner)
{
    return owner.class_id > 0 && owner.class_id <= MAX_CLASS_ID && is_figure(owner.count) &&
           is_figure(owner.bytes);
}

bool process_memory_add_image(struct process_memory *memory, const char *path,
                              int64_t resident_bytes, struct error *error)
{
    if (!require_possible(
            path && is_figure(resident_bytes) && memory->image_count < MAX_MEMORY_LIST, error) ||
        !array_reserve(&memory->images, &memory->image_capacity, memory->image_count + 1, error))
        return false;
    char *copy = strdup(path);
    if (!copy)
        return error_no_memory(error);
    memory->images[memory->image_count++] = (struct mapped_image){copy, resident_bytes};
    return true;
}

bool process_memory_add_size(struct process_memory *memory, struct malloc_size size,
                             struct error *error)
{
    if (!require_possible(size_is_possible(size) && memory->size_count < MAX_MEMORY_LIST, error) ||
        !array_reserve(&memory->sizes, &memory->size_capacity, memory->size_count + 1, error))
        return false;
    memory->sizes[memory->size_count++] = size;
    return true;
}

bool process_memory_add_owner(struct process_memory *memory, struct native_owner owner,
                              struct error *error)
{
    if (!require_possible(owner_is_possible(owner) && memory->owner_count < MAX_MEMORY_LIST,
                          error) ||
        !array_reserve(&memory->owners, &memory->owner_capacity, memory->owner_count + 1, error))
        return false;
    memory->owners[memory->owner_count++] = owner;
    return true;
}

static int ascending(int64_t a, int64_t b)
{
    return (a > b) - (a < b);
}

static int images_by_path(const void *left, const void *right)
{
    const struct mapped_image *a = left, *b = right;
    return strcmp(a->path, b->path);
}

static int images_by_bytes(const void *left, const void *right)
{
    const struct mapped_image *a = left, *b = right;
    int order = ascending(b->resident_bytes, a->resident_bytes);
    return order ? order : images_by_path(a, b);
}

static int sizes_by_size(const void *left, const void *right)
{
    const struct malloc_size *a = left, *b = right;
    return ascending(a->size, b->size);
}

static int sizes_by_bytes(const void *left, const void *right)
{
    const struct malloc_size *a = left, *b = right;
    int order = ascending(b->size * b->count, a->size * a->count);
    return order ? order : sizes_by_size(a, b);
}

static int owners_by_class(const void *left, const void *right)
{
    const struct native_owner *a = left, *b = right;
    return ascending(a->class_id, b->class_id);
}

static int owners_by_bytes(const void *left, const void *right)
{
    const struct native_owner *a = left, *b = right;
    int order = ascending(b->bytes, a->bytes);
    return order ? order : owners_by_class(a, b);
}

/* These three are false when a sum is impossible. */
static bool settle_images(struct process_memory *memory)
{
    struct mapped_image *images = memory->images;
    size_t last = 0;
    if (memory->image_count == 0)
        return true;
    qsort(images, memory->image_count, sizeof *images, images_by_path);
    for (size_t i = 1; i < memory->image_count; i++) {
        if (images_by_path(&images[last], &images[i]) != 0) {
            images[++last] = images[i];
            continue;
        }
        images[last].resident_bytes += images[i].resident_bytes;
        free(images[i].path);
    }
    memory->image_count = last + 1;
    qsort(images, memory->image_count, sizeof *images, images_by_bytes);
    while (memory->image_count > MAX_STORED_IMAGES)
        free(images[--memory->image_count].path);
    return is_figure(images[0].resident_bytes);
}

static bool settle_sizes(struct process_memory *memory)
{
    struct malloc_size *sizes = memory->sizes, *last = sizes;
    if (memory->size_count == 0)
        return true;
    qsort(sizes, memory->size_count, sizeof *sizes, sizes_by_size);
    for (size_t i = 1; i < memory->size_count; i++) {
        if (last->size != sizes[i].size) {
            *++last = sizes[i];
            continue;
        }
        last->count += sizes[i].count;
        last->unowned_count = last->unowned_count < 0 || sizes[i].unowned_count < 0
                                  ? UNMEASURED
                                  : last->unowned_count + sizes[i].unowned_count;
        if (!size_is_possible(*last))
            return false;
    }
    memory->size_count = (size_t)(last - sizes) + 1;
    qsort(sizes, memory->size_count, sizeof *sizes, sizes_by_bytes);
    return true;
}

static bool settle_owners(struct process_memory *memory)
{
    struct native_owner *owners = memory->owners, *last = owners;
    if (memory->owner_count == 0)
        return true;
    qsort(owners, memory->owner_count, sizeof *owners, owners_by_class);
    if (!owner_is_possible(*last))
        return false;
    for (size_t i = 1; i < memory->owner_count; i++) {
        if (last->class_id == owners[i].class_id) {
            last->count += owners[i].count;
            last->bytes += owners[i].bytes;
        } else {
            *++last = owners[i];
        }
        if (!owner_is_possible(*last))
            return false;
    }
    memory->owner_count = (size_t)(last - owners) + 1;
    qsort(owners, memory->owner_count, sizeof *owners, owners_by_bytes);
    return true;
}

static bool are_possible(const int64_t *figures, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (figures[i] != UNMEASURED && !is_figure(figures[i]))
            return false;
    return true;
}

static int64_t sum_of(const int64_t *figures, size_t count)
{
    int64_t sum = UNMEASURED;
    for (size_t i = 0; i < count; i++)
        if (figures[i] != UNMEASURED)
            sum = figures[i] + (sum == UNMEASURED ? 0 : sum);
    return sum;
}

static void split_malloc(int64_t *parts)
{
    int64_t total = parts[MEMORY_MALLOC], *free_bytes = &parts[MEMORY_MALLOC_FREE];
    if (total == UNMEASURED)
        return;
    parts[MEMORY_MALLOC_USED] = UNMEASURED;
    if (*free_bytes == UNMEASURED)
        return;
    /* The two were measured a moment apart. */
    if (*free_bytes > total)
        *free_bytes = total;
    parts[MEMORY_MALLOC_USED] = total - *free_bytes;
    parts[MEMORY_MALLOC] = UNMEASURED;
}

bool process_memory_settle(struct process_memory *memory, struct error *error)
{
    if (!require_possible(are_possible(memory->parts, MEMORY_PART_COUNT) &&
                              are_possible(memory->handles, GC_HANDLE_KIND_COUNT) &&
                              are_possible(memory->open_files, OPEN_FILE_KIND_COUNT) &&
                              settle_images(memory) && settle_sizes(memory) &&
                              settle_owners(memory),
                          error))
        return false;
    if (memory->parts[MEMORY_OTHER] == UNMEASURED)
        unmeasure(memory->parts, MEMORY_PART_COUNT);
    split_malloc(memory->parts);
    if (memory->figures.handle_count == UNMEASURED)
        memory->figures.handle_count = sum_of(memory->handles, GC_HANDLE_KIND_COUNT);
    if (memory->figures.fd_count == UNMEASURED)
        memory->figures.fd_count = sum_of(memory->open_files, OPEN_FILE_KIND_COUNT);
    return true;
}

int64_t process_memory_total(const struct process_memory *memory)
{
    return sum_of(memory->parts, MEMORY_PART_COUNT);
}

int64_t process_memory_part(const struct process_memory *memory, enum memory_part part)
{
    if (part == MEMORY_MALLOC && memory->parts[part] == UNMEASURED)
        return sum_of(&memory->parts[MEMORY_MALLOC_USED], 2);
    return memory->parts[part];
}

int64_t snapshot_gc_free_bytes(const struct snapshot *snapshot, const struct process_memory *memory)
{
    if (memory->parts[MEMORY_GC_FREE] != UNMEASURED)
        return memory->parts[MEMORY_GC_FREE];
    if (snapshot->total_bytes == UNMEASURED || snapshot->gc_resident_bytes < snapshot->total_bytes)
        return UNMEASURED;
    return snapshot->gc_resident_bytes - snapshot->total_bytes;
}

const char *memory_part_name(enum memory_part part)
{
    static const char *const names[MEMORY_PART_COUNT] = {
        "objects",  "gc free",      "gc bookkeeping", "malloc", "malloc used", "malloc free",
        "jit code", "loader heaps", "stacks",         "images", "other"};
    return names[part];
}

const char *gc_handle_kind_name(enum gc_handle_kind kind)
{
    static const char *const names[GC_HANDLE_KIND_COUNT] = {
        "weak", "weak long", "strong", "pinned", "ref counted", "dependent", "other"};
    return names[kind];
}

const char *open_file_kind_name(enum open_file_kind kind)
{
    static const char *const names[OPEN_FILE_KIND_COUNT] = {"file", "socket", "pipe", "other"};
    return names[kind];
}
