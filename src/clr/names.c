#include "clr/names.h"

#include <string.h>

/* Replaces the "`N" that ends the name with the next N type arguments. The innermost type gets all
 * that are left. */
static void add_arguments(const struct type_arguments *arguments, uint32_t *used, bool is_innermost,
                          struct text *name, size_t name_start)
{
    const char *tick = strrchr(name->chars + name_start, '`'), *end = tick ? tick + 1 : "";
    uint64_t count = 0, left = arguments->count - *used;
    for (; *end >= '0' && *end <= '9'; end++)
        count = count > left ? count : count * 10 + (uint64_t)(*end - '0');
    if (is_innermost || count > left)
        count = left;
    if (!count)
        return;
    if (tick && !*end)
        text_cut(name, (size_t)(tick - name->chars));
    for (uint64_t i = 0; i < count; i++) {
        text_add(name, i ? ", " : "<");
        arguments->add_name(arguments->context, (*used)++);
    }
    text_add(name, ">");
}

bool names_add_type(const struct metadata *metadata, uint32_t token,
                    const struct type_arguments *arguments, struct text *name)
{
    if (!metadata) {
        text_add(name, "<unknown>");
        return true;
    }
    struct metadata_item type;
    uint32_t nest[MAX_TYPE_NESTING], used = 0;
    size_t count = 0;
    for (; TOKEN_ROW(token) && count < MAX_TYPE_NESTING; token = type.owner) {
        nest[count++] = token;
        metadata_read(metadata, token, &type, NULL);
    }
    bool is_whole = !TOKEN_ROW(token);
    text_add(name, is_whole ? "" : "...+");
    while (count-- > 0) {
        size_t start = name->size;
        if (!metadata_read(metadata, nest[count], &type, name))
            text_add(name, "<unknown>");
        if (arguments)
            add_arguments(arguments, &used, count == 0, name, start);
        text_add(name, count ? "+" : "");
    }
    return is_whole;
}

struct search {
    const struct metadata *metadata;
    const char *name;
    uint32_t found;
};

/* False if there is no such item. */
static bool try_item(struct search *search, uint32_t token)
{
    char memory[128];
    struct text name = text_begin(memory, sizeof memory);
    struct metadata_item item;
    if (!metadata_read(search->metadata, token, &item, &name))
        return false;
    if (!search->found && !item.owner && strcmp(name.chars, search->name) == 0)
        search->found = token;
    return true;
}

static void try_field(void *search, uint32_t field)
{
    try_item(search, field);
}

uint32_t names_find_type(const struct metadata *metadata, const char *name)
{
    /* Far more than the core library has. What stands in for lost metadata answers for any row. */
    enum { MOST_ROWS = 1 << 14 };
    struct search search = {.metadata = metadata, .name = name};
    uint32_t token = TOKEN_TYPE_DEFINITION | 1;
    while (!search.found && TOKEN_ROW(token) < MOST_ROWS && try_item(&search, token))
        token++;
    return search.found;
}

uint32_t names_find_field(const struct metadata *metadata, uint32_t type, const char *name)
{
    struct search search = {.metadata = metadata, .name = name};
    metadata_visit_fields(metadata, type, try_field, &search);
    return search.found;
}
