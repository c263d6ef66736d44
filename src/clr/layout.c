#include "clr/layout.h"

#include <string.h>

#include "clr/debugger_table.h"
#include "clr/descriptor.h"

enum { FIRST_VERSION = 6, LAST_VERSION = 11, LATER_COLUMN = LAST_VERSION - FIRST_VERSION + 1 };
enum { NONE = CLR_NONE, SEARCH = CLR_SEARCH, LACKING = CLR_LACKING };
enum trust { CHECKED, FIXED };

#define ALL(n) n, n, n, n, n, n, n
#define TRIED(n) n, n, n, n, n, n, LACKING
#define TO_8(n) n, n, n, NONE, NONE, NONE, NONE
#define FROM_8(in_8, in_9, in_10, in_11) LACKING, LACKING, in_8, in_9, in_10, in_11, LACKING
#define SINCE_8(n) FROM_8(n, n, n, n)
#define FROM_9(n, later) NONE, NONE, NONE, n, n, n, later

static const struct row {
    enum clr_part part;
    enum trust trust;
    const char *key;
    size_t size;
    int32_t values[LATER_COLUMN + 1];
} rows[CLR_ITEM_COUNT] = {
#define ITEM(name, part, trust, key, size, ...) {PART_##part, trust, key, size, {__VA_ARGS__}},
#include "clr/layout_table.h"
#undef ITEM
};

/* --- Putting a layout together --- */

static bool has_key(const struct row *row, const char *key)
{
    size_t size = strlen(key);
    for (const char *at = row->key; at; at = strchr(at, '|') ? strchr(at, '|') + 1 : NULL)
        if (strncmp(at, key, size) == 0 && (!at[size] || at[size] == '|'))
            return true;
    return false;
}

static void set_value(void *context, enum clr_item item, int64_t value)
{
    struct clr_layout *layout = context;
    layout->is_described[item] = true;
    if (value < 0 || (rows[item].trust == FIXED && value != layout->values[item]))
        layout->is_contradicted[item] = true;
    else
        layout->values[item] = value;
}

static void take_entry(void *layout, const char *key, uint64_t value)
{
    for (enum clr_item item = 0; item < CLR_ITEM_COUNT; item++)
        if (has_key(&rows[item], key))
            set_value(layout, item, (int64_t)value);
}

static bool is_known(const struct clr_layout *layout, enum clr_item item)
{
    bool is_presumed = !layout->is_tried && rows[item].key && !layout->is_described[item] &&
                       layout->values[item] != NONE;
    return layout->values[item] != LACKING && !layout->is_contradicted[item] && !is_presumed;
}

static void judge_parts(struct clr_layout *layout)
{
    unsigned parts = ~0U;
    for (enum clr_item item = 0; item < CLR_ITEM_COUNT; item++)
        if (!is_known(layout, item))
            parts &= ~(1U << rows[item].part);
    layout->known_parts = parts >> PART_OBJECTS & 1 ? parts : 1U << PART_BEHAVIOUR;
}

void clr_layout_open(struct clr_layout *layout, const struct clr *clr, unsigned major_version,
                     uintptr_t descriptor)
{
    bool is_tried = major_version >= FIRST_VERSION && major_version <= LAST_VERSION;
    *layout = (struct clr_layout){.is_tried = is_tried};
    for (enum clr_item item = 0; item < CLR_ITEM_COUNT; item++)
        layout->values[item] =
            rows[item].values[is_tried ? major_version - FIRST_VERSION : LATER_COLUMN];
    /* Half of a descriptor is not to be believed. */
    struct clr_layout described = *layout;
    if (clr_descriptor_read(clr, descriptor, take_entry, &described)) {
        *layout = described;
        layout->descriptor = descriptor;
    }
    judge_parts(layout);
}

void clr_layout_add_gc(struct clr_layout *layout, const struct clr *clr, uintptr_t data,
                       size_t data_size)
{
    struct clr_layout described = *layout;
    if (clr_descriptor_read(clr, layout->descriptor, take_entry, &described))
        for (enum clr_item item = 0; item < CLR_ITEM_COUNT; item++) {
            /* Other threads may be reading the items that were known before. */
            if (described.is_described[item] && !layout->is_described[item])
                set_value(layout, item,
                          described.is_contradicted[item] ? -1 : described.values[item]);
        }
    if (layout->is_tried && !layout->is_described[CLR_HEAP_GENERATIONS])
        clr_debugger_table_read(clr, data, data_size, set_value, layout);
    judge_parts(layout);
}

/* --- Reading by it --- */

struct clr_offsets clr_candidates(const struct clr *clr, enum clr_item item, size_t searched_size)
{
    if (clr_has(clr, item))
        return (struct clr_offsets){clr_value(clr, item), clr_value(clr, item) + 1};
    return (struct clr_offsets){sizeof(uintptr_t),
                                clr->layout->values[item] == SEARCH ? searched_size : 0};
}

bool clr_members(const struct clr *clr, uintptr_t address, const enum clr_item *items, size_t count,
                 void *record)
{
    uintptr_t first = UINTPTR_MAX, end = 0;
    for (size_t i = 0; i < count; i++) {
        uintptr_t offset = clr_value(clr, items[i]);
        if (!clr_has(clr, items[i]))
            return false;
        first = offset < first ? offset : first;
        end = offset + rows[items[i]].size > end ? offset + rows[items[i]].size : end;
    }
    uint8_t bytes[CLR_LONGEST_READ];
    if (end - first > sizeof bytes || !clr_read(clr, address + first, bytes, end - first))
        return false;
    memset(record, 0, count * sizeof(uintptr_t));
    for (size_t i = 0; i < count; i++)
        memcpy((uintptr_t *)record + i, bytes + clr_value(clr, items[i]) - first,
               rows[items[i]].size);
    return true;
}

uintptr_t clr_member(const struct clr *clr, uintptr_t address, enum clr_item item)
{
    uintptr_t value = 0;
    return clr_members(clr, address, &item, 1, &value) ? value : 0;
}
