#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "suite.h"
#include "toy_memory.h"

enum { NEWEST = 11, LATER = 99, SOME_OFFSET = 200 };

static const struct row {
    enum clr_part part;
    const char *trust, *key;
} rows[CLR_ITEM_COUNT] = {
#define ITEM(name, part, trust, key, ...) {PART_##part, #trust, key},
#include "clr/layout_table.h"
#undef ITEM
};

/* A descriptor that gives each key but that of `left_out` its value in `values`. */
static uintptr_t describe(struct toy_memory *memory, const int64_t *values, size_t left_out)
{
    char *json = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&json, &size);
    REQUIRE(out);
    fputs("{\"version\":0", out);
    for (size_t item = 0; item < CLR_ITEM_COUNT; item++) {
        const char *key = rows[item].key;
        if (!key || item == left_out || values[item] == CLR_NONE)
            continue;
        int length = (int)strcspn(key, "|"), owner = (int)strcspn(key, ".");
        if (*key == '$' || *key == '@')
            fprintf(out, ",\"%s\":{\"%.*s\":%" PRId64 "}", *key == '$' ? "globals" : "contracts",
                    length - 1, key + 1, values[item]);
        else
            fprintf(out, ",\"types\":{\"%.*s\":{\"%.*s\":%" PRId64 "}}", owner, key,
                    length - owner - 1, key + owner + 1, values[item]);
    }
    fputs("}", out);
    fclose(out);
    memory->used = 0;
    uintptr_t descriptor = toy_memory_add_descriptor(memory, json, NULL, 0);
    free(json);
    return descriptor;
}

static const struct clr_layout *open_layout(struct toy_memory *memory, unsigned version,
                                            uintptr_t descriptor)
{
    clr_layout_open(&memory->layout, &memory->clr, version, descriptor);
    return &memory->layout;
}

/* What an unchanged later runtime would say of itself. */
static void find_true_values(struct toy_memory *memory, int64_t values[CLR_ITEM_COUNT])
{
    const struct clr_layout *layout = open_layout(memory, LATER, 0);
    for (size_t item = 0; item < CLR_ITEM_COUNT; item++)
        values[item] = layout->values[item] < CLR_NONE ? SOME_OFFSET : layout->values[item];
}

static void without_a_descriptor_only_tried_versions_are_known(void)
{
    struct toy_memory *memory = toy_memory_create();
    for (unsigned version = 0; version <= NEWEST + 1; version++) {
        const struct clr_layout *layout = open_layout(memory, version, 0);
        bool is_tried = version >= 6 && version <= NEWEST;
        CU_ASSERT(layout->is_tried == is_tried);
        CU_ASSERT(clr_knows(layout, PART_OBJECTS) == is_tried);
        CU_ASSERT(clr_knows(layout, PART_TYPES) == is_tried);
        CU_ASSERT(clr_knows(layout, PART_STATICS) == is_tried);
        CU_ASSERT(!clr_knows(layout, PART_REGIONS));
    }
    free(memory);
}

static void a_later_version_is_known_by_its_descriptor_but_not_by_its_silence(void)
{
    struct toy_memory *memory = toy_memory_create();
    int64_t values[CLR_ITEM_COUNT];
    find_true_values(memory, values);
    const struct clr_layout *layout =
        open_layout(memory, LATER, describe(memory, values, CLR_ITEM_COUNT));
    CU_ASSERT(clr_knows(layout, PART_STATICS) && clr_knows(layout, PART_REGIONS));
    CU_ASSERT(!layout->is_tried && layout->values[CLR_CLASS_SHARED_PART] == SOME_OFFSET);
    for (size_t item = 0; item < CLR_ITEM_COUNT; item++)
        if (rows[item].key && values[item] != CLR_NONE)
            CU_ASSERT(!clr_knows(open_layout(memory, LATER, describe(memory, values, item)),
                                 rows[item].part));
    free(memory);
}

static void another_value_is_taken_if_it_is_checked_and_else_switches_its_part_off(void)
{
    struct toy_memory *memory = toy_memory_create();
    int64_t values[CLR_ITEM_COUNT];
    find_true_values(memory, values);
    for (size_t item = 0; item < CLR_ITEM_COUNT; item++) {
        if (!rows[item].key)
            continue;
        values[item] += 8;
        for (unsigned version = NEWEST; version <= NEWEST + 1; version++) {
            const struct clr_layout *layout =
                open_layout(memory, version, describe(memory, values, CLR_ITEM_COUNT));
            bool is_checked = strcmp(rows[item].trust, "CHECKED") == 0;
            CU_ASSERT(is_checked ? layout->values[item] == values[item]
                                 : !clr_knows(layout, rows[item].part));
            CU_ASSERT(rows[item].part != PART_OBJECTS || !clr_knows(layout, PART_TYPES));
        }
        values[item] -= 8;
    }
    free(memory);
}

static void half_of_a_descriptor_changes_nothing(void)
{
    struct toy_memory *memory = toy_memory_create();
    const char *json =
        "{\"types\":{\"EEClass\":{\"MethodTable\":24},\"Object\":{\"m_pMethTab\":8},";
    const struct clr_layout *layout =
        open_layout(memory, NEWEST, toy_memory_add_descriptor(memory, json, NULL, 0));
    CU_ASSERT(clr_knows(layout, PART_OBJECTS) && layout->values[CLR_SHARED_PART_CLASS] == 16);
    free(memory);
}

static void members_are_widened_and_nothing_is_read_past_them(void)
{
    struct toy_memory *memory = toy_memory_create();
    open_layout(memory, NEWEST, 0);
    const uint32_t start_of_class[] = {0x80000002, 22};
    uintptr_t class = toy_memory_add(memory, start_of_class, sizeof start_of_class);
    struct {
        uintptr_t size, flags;
    } found;
    CU_ASSERT(CLR_MEMBERS(&memory->clr, class, &found, CLR_CLASS_BASE_SIZE, CLR_CLASS_FLAGS));
    CU_ASSERT(found.size == 22 && found.flags == 0x80000002);
    CU_ASSERT(!CLR_MEMBERS(&memory->clr, class, &found, CLR_CLASS_FLAGS, CLR_CLASS_PARENT));
    /* .NET 11 has no such member. */
    CU_ASSERT(!CLR_MEMBERS(&memory->clr, class, &found, CLR_CLASS_FLAGS, CLR_CLASS_VIRTUAL_COUNT));
    free(memory);
}

CU_TestInfo clr_layout_tests[] = {
    {"without a descriptor only tried versions are known",
     without_a_descriptor_only_tried_versions_are_known},
    {"a later version is known by its descriptor, but not by its silence",
     a_later_version_is_known_by_its_descriptor_but_not_by_its_silence},
    {"another value is taken if it is checked, and else switches its part off",
     another_value_is_taken_if_it_is_checked_and_else_switches_its_part_off},
    {"half of a descriptor changes nothing", half_of_a_descriptor_changes_nothing},
    {"members are widened, and nothing is read past them",
     members_are_widened_and_nothing_is_read_past_them},
    CU_TEST_INFO_NULL,
};
