#include <stdio.h>
#include <string.h>

#include "../fuzz/metadata_fuzz.h"
#include "clr/image.h"
#include "clr/names.h"
#include "suite.h"
#include "toy_module.h"

#define REPLACED "\xef\xbf\xbd"

static char name_memory[512];

static void add_letter(void *name, uint32_t index)
{
    text_add(name, (const char[]){(char)('A' + index), '\0'});
}

static const char *type_name(const struct metadata *metadata, uint32_t token, uint32_t count)
{
    struct text name = text_begin(name_memory, sizeof name_memory);
    const struct type_arguments arguments = {count, add_letter, &name};
    names_add_type(metadata, token, count ? &arguments : NULL, &name);
    return name_memory;
}

static const char *own_name(const struct metadata *metadata, uint32_t token,
                            struct metadata_item *item)
{
    struct text name = text_begin(name_memory, sizeof name_memory);
    return metadata_read(metadata, token, item, &name) ? name_memory : "none";
}

static void count_field(void *count, uint32_t field)
{
    (void)field;
    ++*(uint32_t *)count;
}

static uint32_t count_fields(const struct metadata *metadata, uint32_t type)
{
    uint32_t count = 0;
    metadata_visit_fields(metadata, type, count_field, &count);
    return count;
}

static void check_types(const struct metadata *metadata)
{
    CU_ASSERT_STRING_EQUAL(type_name(metadata, TOY_LID, 0), "Shop.Crate`1+Lid`1");
    CU_ASSERT_STRING_EQUAL(type_name(metadata, TOY_LID, 2), "Shop.Crate<A>+Lid<B>");
    CU_ASSERT_STRING_EQUAL(type_name(metadata, TOY_LID, 3), "Shop.Crate<A>+Lid<B, C>");
    CU_ASSERT_STRING_EQUAL(type_name(metadata, TOY_ENUMERATOR, 1),
                           "System.Collections.Generic.List<A>+Enumerator");
    CU_ASSERT_STRING_EQUAL(type_name(metadata, TOY_LOOP + 1, 0), "<unknown>");
    CU_ASSERT(names_find_type(metadata, "Shop.MarkAttribute") == TOY_MARK);
    CU_ASSERT(names_find_type(metadata, "Lid`1") == 0);
    CU_ASSERT(metadata_has_attribute(metadata, TOY_CRATE, "System.FlagsAttribute"));
    CU_ASSERT(metadata_has_attribute(metadata, TOY_CRATE, "Shop.MarkAttribute"));
    CU_ASSERT(metadata_has_attribute(metadata, TOY_MARK, "System.FlagsAttribute"));
    CU_ASSERT(!metadata_has_attribute(metadata, TOY_MARK, "Shop.MarkAttribute"));
    CU_ASSERT(!metadata_has_attribute(metadata, TOY_LID, "System.FlagsAttribute"));
}

static void check_members(const struct metadata *metadata, uint32_t filler_fields)
{
    struct metadata_item item;
    CU_ASSERT(count_fields(metadata, TOY_CRATE) == 2 && count_fields(metadata, TOY_LID) == 0);
    CU_ASSERT(count_fields(metadata, TOY_LOOP) == filler_fields);
    CU_ASSERT(count_fields(metadata, TOY_LOOP + 1) == 0);
    CU_ASSERT(names_find_field(metadata, TOY_CRATE, "Count") == TOY_COUNT);
    CU_ASSERT(metadata_read(metadata, TOY_COUNT, &item, NULL) && item.flags == FIELD_IS_STATIC);
    CU_ASSERT_STRING_EQUAL(own_name(metadata, TOY_ITEMS, &item), "Items");
    struct signature_type type = signature_read_type(&item.type);
    CU_ASSERT(type.element == ELEMENT_VALUE_TYPE && type.token == TOY_ENUMERATOR);
    CU_ASSERT(type.argument_count == 1 && item.type.end - item.type.at == 2);
    CU_ASSERT_STRING_EQUAL(own_name(metadata, TOY_PACK, &item), "Pack");
    CU_ASSERT(item.owner == TOY_CRATE);
    CU_ASSERT(metadata_read(metadata, TOY_CONSTRUCTOR, &item, NULL) && item.owner == TOY_MARK);
    CU_ASSERT(metadata_read(metadata, TOY_GLOBAL, &item, NULL) && item.owner == 0);
    CU_ASSERT_STRING_EQUAL(own_name(metadata, TOY_CONSTRUCTOR + 1, &item), "none");
}

static void every_layout_of_the_tables_reads_the_same(void)
{
    /* The counts of fields lie on each side of where a column grows to four bytes. */
    static const struct toy_options layouts[] = {
        {0},
        {.has_wide_heaps = true},
        {.has_extra_word = true},
        {.is_unsorted = true},
        {.filler_fields = 2047 - 2},
        {.filler_fields = 2048 - 2},
        {.filler_fields = 65535 - 2},
        {.filler_fields = 65536 - 2},
    };
    for (size_t i = 0; i < sizeof layouts / sizeof *layouts; i++) {
        struct toy_bytes toy = toy_metadata(layouts[i]);
        struct image_metadata image;
        CU_ASSERT(image_metadata_open(&image, toy.bytes, toy.size));
        check_types(&image.metadata);
        check_members(&image.metadata, layouts[i].filler_fields);
        free(toy.bytes);
    }
}

static void a_type_nested_in_itself_has_a_name_that_is_cut(void)
{
    struct toy_bytes toy = toy_metadata((struct toy_options){0});
    struct image_metadata image;
    struct text name = text_begin(name_memory, sizeof name_memory);
    CU_ASSERT(image_metadata_open(&image, toy.bytes, toy.size));
    CU_ASSERT(!names_add_type(&image.metadata, TOY_LOOP, NULL, &name));
    CU_ASSERT(strncmp(name.chars, "...+Loop+Loop", 13) == 0);
    CU_ASSERT(name.size == strlen("...") + MAX_TYPE_NESTING * strlen("+Loop"));
    free(toy.bytes);
}

static void a_name_is_made_valid_utf8(void)
{
    static const char *const names[][2] = {
        {"Gr\xc3\xb6\xc3\x9f \xe2\x82\xac \xf0\x9f\x93\xa6", NULL},
        {"x\xffy\x80", "x" REPLACED "y" REPLACED},
        {"x\xe2\x82y\xf0\x9f", "x" REPLACED "y" REPLACED},
    };
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        struct toy_bytes toy = toy_metadata((struct toy_options){.pack_name = names[i][0]});
        struct image_metadata image;
        struct metadata_item item;
        CU_ASSERT(image_metadata_open(&image, toy.bytes, toy.size));
        CU_ASSERT_STRING_EQUAL(own_name(&image.metadata, TOY_PACK, &item),
                               names[i][1] ? names[i][1] : names[i][0]);
        free(toy.bytes);
    }
}

static void other_forms_huge_counts_and_cut_metadata_are_refused(void)
{
    struct image_metadata image;
    struct toy_bytes toy = toy_metadata((struct toy_options){.tables_name = "#-"});
    CU_ASSERT(!image_metadata_open(&image, toy.bytes, toy.size));
    free(toy.bytes);
    toy = toy_metadata((struct toy_options){0});
    for (size_t size = 0; size < toy.size; size++)
        CU_ASSERT(!image_metadata_open(&image, toy.bytes, size));
    REQUIRE(image_metadata_open(&image, toy.bytes, toy.size));
    enum { FIRST_ROW_COUNT = 24 };
    uint8_t *count = toy.bytes + (image.tables.rows.bytes - toy.bytes) + FIRST_ROW_COUNT;
    /* The last one, times the 8 bytes of a row, is 24 in 32 bits. */
    static const uint32_t counts[] = {1000, UINT32_MAX, 0x20000003};
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++) {
        memcpy(count, &counts[i], sizeof *counts);
        CU_ASSERT(!image_metadata_open(&image, toy.bytes, toy.size));
        CU_ASSERT(!tables_have(&image.tables, TOY_CRATE));
    }
    free(toy.bytes);
}

static void write_seed(struct toy_bytes seed)
{
    const char *folder = getenv("HEAPDB_FUZZ_SEEDS");
    if (!folder)
        return;
    static int count;
    char path[4096];
    snprintf(path, sizeof path, "%s/seed-%d", folder, count++);
    FILE *out = fopen(path, "w");
    REQUIRE(out);
    fwrite(seed.bytes, 1, seed.size, out);
    fclose(out);
}

static void the_metadata_is_found_in_each_kind_of_image(void)
{
    struct toy_bytes toy = toy_metadata((struct toy_options){0});
    for (int kind = 0; kind < 4; kind++) {
        bool is_flat = kind & 1;
        struct toy_bytes image = toy_image(toy, is_flat, kind & 2);
        struct buffer_memory memory = buffer_memory_of(image.bytes, image.size);
        uint32_t size = 0;
        const uint8_t *found = image_find_metadata(&memory.clr, BUFFER_ADDRESS, is_flat, &size);
        CU_ASSERT(size == toy.size && found == image.bytes + image.size - size);
        memory.size--;
        CU_ASSERT(!image_find_metadata(&memory.clr, BUFFER_ADDRESS, is_flat, &size));
        write_seed(image);
        free(image.bytes);
    }
    free(toy.bytes);
}

static void a_signature_is_skipped_whole_however_deep_it_nests(void)
{
    /* int[,][,] with one size each; int (*)(string, int*); then object. */
    static const uint8_t types[] = {0x14, 0x14, 0x08, 2, 1,    5,    0,    2,    1,   6,
                                    0,    0x1b, 0,    2, 0x08, 0x0e, 0x0f, 0x08, 0x1c};
    struct signature signature = {types, types + sizeof types};
    CU_ASSERT(signature_read_type(&signature).element == ELEMENT_ARRAY);
    CU_ASSERT(signature_read_type(&signature).element == ELEMENT_FUNCTION_POINTER);
    CU_ASSERT(signature_read_type(&signature).element == ELEMENT_OBJECT);

    enum { DEPTH = 1 << 22 };
    uint8_t *deep = calloc(DEPTH + 2, 1);
    REQUIRE(deep);
    memset(deep, ELEMENT_VECTOR, DEPTH);
    deep[DEPTH] = ELEMENT_STRING;
    signature = (struct signature){deep, deep + DEPTH + 2};
    CU_ASSERT(signature_read_type(&signature).element == ELEMENT_VECTOR);
    CU_ASSERT(signature.at == deep + DEPTH + 1);
    memset(deep, ELEMENT_ARRAY, DEPTH);
    signature.at = deep;
    CU_ASSERT(signature_read_type(&signature).element == ELEMENT_ARRAY);
    CU_ASSERT(signature.at == signature.end);
    free(deep);
}

static void no_damaged_byte_leads_outside_the_metadata(void)
{
    static const uint8_t damages[] = {0x00, 0x01, 0x7f, 0x80, 0xe2, 0xff};
    for (int kind = 0; kind < 2; kind++) {
        struct toy_bytes toy = toy_metadata((struct toy_options){.has_wide_heaps = kind});
        write_seed(toy);
        size_t unsound = 0;
        for (size_t at = 0; at < toy.size; at++) {
            uint8_t kept = toy.bytes[at];
            for (size_t i = 0; i < sizeof damages; i++) {
                toy.bytes[at] = damages[i];
                unsound += !metadata_fuzz_one(toy.bytes, toy.size);
            }
            toy.bytes[at] = kept;
        }
        CU_ASSERT(unsound == 0);
        free(toy.bytes);
    }
}

CU_TestInfo clr_metadata_tests[] = {
    {"every layout of the tables reads the same", every_layout_of_the_tables_reads_the_same},
    {"a type nested in itself has a name that is cut",
     a_type_nested_in_itself_has_a_name_that_is_cut},
    {"a name is made valid UTF-8", a_name_is_made_valid_utf8},
    {"other forms, huge counts and cut metadata are refused",
     other_forms_huge_counts_and_cut_metadata_are_refused},
    {"the metadata is found in each kind of image", the_metadata_is_found_in_each_kind_of_image},
    {"a signature is skipped whole, however deep it nests",
     a_signature_is_skipped_whole_however_deep_it_nests},
    {"no damaged byte leads outside the metadata", no_damaged_byte_leads_outside_the_metadata},
    CU_TEST_INFO_NULL,
};
