#include "dump/types_classes.h"

#include <stdlib.h>

#include "clr/class_records.h"
#include "clr/types.h"

enum { WORD = sizeof(uintptr_t), MAX_ANCESTORS = 4096, MAX_SERIES = 1 << 16, MAX_SIZE = 64 << 20 };

/* --- The GC's description; see `class_visit_references` --- */

static bool are_series_inside(const struct method_table *class, const uint64_t *description)
{
    uint64_t end = class->base_size - OBJECT_HEADER_SIZE, total = 0;
    for (int64_t series = 1; series <= (int64_t)description[0]; series++) {
        uint64_t offset = description[1 - 2 * series];
        uint64_t length = description[-2 * series] + class->base_size;
        total += length;
        if (offset < WORD || offset > end || length > end - offset || total > end ||
            (offset | length) % WORD)
            return false;
    }
    return true;
}

static bool are_elements_inside(const struct method_table *class, const uint64_t *description)
{
    uint64_t start = class->base_size - OBJECT_HEADER_SIZE, size = class_element_size(class);
    int64_t count = (int64_t)description[0];
    if (size % WORD || start % WORD || description[-1] < start || description[-1] % WORD)
        return false;
    if (count > 0)
        return count == 1 && description[-1] == start && description[-2] + class->base_size == 0;
    uint64_t total = 0, skip = 0;
    for (int64_t run = 0; run > count; run--) {
        uint64_t references = (uint32_t)description[run - 2];
        skip = description[run - 2] >> 32;
        total += references * WORD + skip;
        if (!references || skip % WORD)
            return false;
    }
    /* The last skip goes on to the next element's first reference. */
    return total == size && description[-1] - start <= skip;
}

/* In words, with its count; 0 if that is absurd. */
static size_t measure_description(const struct clr *clr, uintptr_t class,
                                  const struct method_table *table)
{
    int64_t count = (int64_t)clr_word(clr, class - WORD);
    if (!count || count > MAX_SERIES || count < (class_element_size(table) ? -MAX_SERIES : 0))
        return 0;
    return (size_t)(count > 0 ? 1 + 2 * count : 2 - count);
}

static bool copy_description(const struct clr *clr, uintptr_t class, struct method_table *copy,
                             size_t length)
{
    uint64_t *end = (uint64_t *)copy;
    for (size_t i = 1; i <= length; i++)
        if (!clr_read(clr, class - i * WORD, end - i, WORD))
            return false;
    /* A process that runs may have changed the count since. */
    int64_t count = (int64_t)end[-1];
    if ((count > 0 ? 1 + 2 * (uint64_t)count : 2 - (uint64_t)count) != length || count > MAX_SERIES)
        return false;
    return class_element_size(copy) ? are_elements_inside(copy, end - 1)
                                    : count > 0 && are_series_inside(copy, end - 1);
}

/* --- Proving --- */

static bool has_last_ancestor(const struct clr *clr, uintptr_t class)
{
    for (int i = 0; class && i < MAX_ANCESTORS; i++)
        class = clr_member(clr, class, CLR_CLASS_PARENT);
    return !class;
}

static bool has_object_size(const struct method_table *table)
{
    if (class_is_string(table))
        return table->base_size == OBJECT_HEADER_SIZE + STRING_CHARS_OFFSET + sizeof(uint16_t);
    return table->base_size >= MIN_OBJECT_SIZE && table->base_size % WORD == 0;
}

/* One block has the record, the description and the table. */
static struct proved_class *copy_class(struct proved_classes *classes, uintptr_t class,
                                       const struct method_table *table)
{
    bool has_references = table->flags & HAS_REFERENCES, has_size = has_object_size(table);
    size_t length =
        has_references && has_size ? measure_description(classes->clr, class, table) : 0;
    size_t size = sizeof(struct proved_class) + length * WORD + sizeof *table;
    struct proved_class *proved = classes->size + size <= MAX_SIZE ? calloc(1, size) : NULL;
    if (!proved)
        return NULL;
    classes->size += size;
    proved->table = (struct method_table *)((uint64_t *)(proved + 1) + length);
    *proved->table = *table;
    proved->may_have_objects =
        has_size && (!has_references ||
                     (length && copy_description(classes->clr, class, proved->table, length)));
    if (!proved->may_have_objects)
        proved->table->flags &= ~HAS_REFERENCES;
    return proved;
}

struct proved_class *proved_classes_get(struct proved_classes *classes, uintptr_t class)
{
    const struct clr *clr = classes->clr;
    int64_t *known = map_find(&classes->by_address, &class, sizeof class);
    if (known)
        return (struct proved_class *)(uintptr_t)*known;
    struct method_table table;
    bool is_continuation = clr_class_is_continuation(clr, class);
    if ((!is_continuation && !clr_class_shared_part(clr, class)) ||
        !clr_read(clr, class, &table, sizeof table) || !has_last_ancestor(clr, class))
        return NULL;
    struct error ignored;
    struct proved_class *proved = copy_class(classes, class, &table);
    known = proved ? map_insert(&classes->by_address, &class, sizeof class, &ignored) : NULL;
    if (!known) {
        classes->is_full = true;
        free(proved);
        return NULL;
    }
    proved->is_continuation = is_continuation;
    *known = (int64_t)(uintptr_t)proved;
    return proved;
}

void proved_classes_free(struct proved_classes *classes)
{
    for (size_t i = 0; i < classes->by_address.count; i++)
        free((void *)(uintptr_t)classes->by_address.entries[i].value);
    map_free(&classes->by_address);
}
