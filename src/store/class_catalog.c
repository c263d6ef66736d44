#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "store/internal.h"

struct known_class {
    struct class_name name;
    struct class_layout layout;
    struct class_field *fields; /* what `layout` points at, by offset */
    size_t field_capacity;
    bool has_layout;
    int64_t layout_checksum;
    char text[]; /* the three names */
};

struct class_catalog {
    struct store *store; /* only while loading */
    struct known_class **by_id;
    size_t capacity;
    uint32_t limit;
};

static struct known_class *find(const struct class_catalog *catalog, int64_t class_id)
{
    return class_id > 0 && class_id < catalog->limit ? catalog->by_id[class_id] : NULL;
}

static size_t room_for(const char *text)
{
    return text ? strlen(text) + 1 : 0;
}

static const char *append_text(char **end, const char *text)
{
    if (!text)
        return NULL;
    const char *copy = *end;
    *end = mempcpy(*end, text, room_for(text));
    return copy;
}

static bool add_class(void *context, sqlite3_stmt *row, struct error *error)
{
    struct class_catalog *catalog = context;
    int64_t id = sqlite3_column_int64(row, 0);
    struct class_name name = {.name = row_text(row, 1),
                              .module = row_text(row, 2),
                              .load_context = row_text(row, 3),
                              .variant = sqlite3_column_int64(row, 4)};
    if (id < catalog->limit || id > MAX_CLASS_ID || !name.name ||
        class_name_checksum(&name) != sqlite3_column_int64(row, 5))
        return store_damaged(catalog->store, "a class's name fails its checksum", error);
    /* NOLINTNEXTLINE(bugprone-sizeof-expression): the items are pointers */
    if (!array_reserve(&catalog->by_id, &catalog->capacity, (size_t)id + 1, error))
        return false;
    struct known_class *class = calloc(1, sizeof *class + room_for(name.name) +
                                              room_for(name.module) + room_for(name.load_context));
    if (!class)
        return error_no_memory(error);
    char *end = class->text;
    class->name.name = append_text(&end, name.name);
    class->name.module = append_text(&end, name.module);
    class->name.load_context = append_text(&end, name.load_context);
    class->name.variant = name.variant;
    catalog->by_id[id] = class;
    catalog->limit = (uint32_t)id + 1;
    return true;
}

/* A row is a layout with one of its fields, if it has any. */
static bool add_field(void *context, sqlite3_stmt *row, struct error *error)
{
    struct known_class *class = find(context, sqlite3_column_int64(row, 0));
    if (!class)
        return true;
    struct class_layout *layout = &class->layout;
    class->has_layout = true;
    layout->array_start = (uint32_t)sqlite3_column_int64(row, 1);
    layout->element_size = (uint32_t)sqlite3_column_int64(row, 2);
    class->layout_checksum = sqlite3_column_int64(row, 3);
    if (!row_text(row, 5))
        return true;
    if (!array_reserve(&class->fields, &class->field_capacity, layout->field_count + 1, error))
        return false;
    layout->fields = class->fields;
    const char *name = strdup(row_text(row, 5));
    if (!name)
        return error_no_memory(error);
    class->fields[layout->field_count++] =
        (struct class_field){.offset = (uint32_t)sqlite3_column_int64(row, 4), .name = name};
    return true;
}

static bool load(struct class_catalog *catalog, int64_t recording_id, struct error *error)
{
    if (!store_each(catalog->store,
                    "SELECT class_id, class, module, load_context, variant, checksum"
                    " FROM classes ORDER BY class_id",
                    NO_VALUES, add_class, catalog, error) ||
        !store_each(catalog->store,
                    "SELECT class_id, array_start, element_size, checksum, byte_offset, name"
                    " FROM class_layouts LEFT JOIN class_fields USING (recording_id, class_id)"
                    " WHERE recording_id = ?1 ORDER BY class_id, byte_offset",
                    VALUES(sql_integer(recording_id)), add_field, catalog, error))
        return false;
    for (uint32_t id = 1; id < catalog->limit; id++) {
        const struct known_class *class = catalog->by_id[id];
        if (class && class->has_layout &&
            class_layout_checksum(id, &class->layout) != class->layout_checksum)
            return store_damaged(catalog->store, "a class's fields fail their checksum", error);
    }
    return true;
}

bool class_catalog_load(struct store *store, int64_t recording_id, struct class_catalog **catalog,
                        struct error *error)
{
    if (!(*catalog = calloc(1, sizeof **catalog)))
        return error_no_memory(error);
    (*catalog)->store = store;
    (*catalog)->limit = 1;
    if (load(*catalog, recording_id, error))
        return true;
    class_catalog_free(*catalog);
    *catalog = NULL;
    return false;
}

void class_catalog_free(struct class_catalog *catalog)
{
    if (!catalog)
        return;
    for (uint32_t id = 1; id < catalog->limit; id++) {
        struct known_class *class = catalog->by_id[id];
        if (!class)
            continue;
        for (size_t i = 0; i < class->layout.field_count; i++)
            free((char *)class->fields[i].name);
        free(class->fields);
        free(class);
    }
    free(catalog->by_id);
    free(catalog);
}

uint32_t class_catalog_limit(const struct class_catalog *catalog)
{
    return catalog->limit;
}

const struct class_name *class_catalog_name(const struct class_catalog *catalog, uint32_t class_id)
{
    const struct known_class *class = find(catalog, class_id);
    return class ? &class->name : NULL;
}

const struct class_layout *class_catalog_layout(const struct class_catalog *catalog,
                                                uint32_t class_id)
{
    const struct known_class *class = find(catalog, class_id);
    return class && class->has_layout ? &class->layout : NULL;
}

/* Empty when there is no field at the offset. */
static const char *field_at(const struct class_layout *layout, uint64_t offset)
{
    size_t low = 0, high = layout->field_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (layout->fields[middle].offset == offset)
            return layout->fields[middle].name;
        if (layout->fields[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return "";
}

static void name_element(const struct class_layout *layout, uint64_t offset, enum field_style style,
                         char *buffer, size_t capacity)
{
    const char *field = field_at(layout, offset % layout->element_size);
    char index[24] = "";
    if (style == FIELD_EXACT)
        snprintf(index, sizeof index, "%" PRIu64, offset / layout->element_size);
    snprintf(buffer, capacity, "[%s]%s%s", index, *field ? "." : "", field);
}

bool class_catalog_field(const struct class_catalog *catalog, uint32_t class_id, int64_t slot,
                         enum field_style style, char *buffer, size_t capacity)
{
    const struct class_layout *layout = class_catalog_layout(catalog, class_id);
    uint64_t offset = (uint64_t)slot * 8;
    buffer[0] = '\0';
    if (slot == SLOT_DEPENDENT || slot == SLOT_LOADER)
        snprintf(buffer, capacity, "%s", slot == SLOT_LOADER ? "<loader>" : "<dependent>");
    else if (slot <= SLOT_UNKNOWN || !layout)
        return false;
    else if (layout->element_size == 0)
        snprintf(buffer, capacity, "%s", field_at(layout, offset));
    else if (offset >= layout->array_start)
        name_element(layout, offset - layout->array_start, style, buffer, capacity);
    return buffer[0] != '\0';
}
