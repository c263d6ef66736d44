#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "clr/descriptor.h"
#include "suite.h"
#include "toy_memory.h"

enum { LIST_SIZE = 1024 };

static const char whole[] =
    "{\"version\": 0, \"baseline\": \"empty\",\n"
    " \"types\": {\"Thread\": {\"!\": 96, \"Id\": [16, \"uint32\"], \"Frame\": 8}, \"Bare\": {}},"
    " \"globals\": {\"Mask\": [\"0x1f\", \"uint8\"], \"Store\": [[1], \"pointer\"], \"Count\": "
    "\"12\","
    "   \"System\": [\"U\\\"nix\", \"string\"]},"
    " \"contracts\": {\"Thread\": 1, \"Loader\": \"c2\"}}";
static const uintptr_t pointers[] = {0, 5000};

static void list_entry(void *list, const char *key, uint64_t value)
{
    size_t size = strlen(list);
    snprintf((char *)list + size, LIST_SIZE - size, "%s=%" PRIu64 " ", key, value);
}

static bool list_entries(struct toy_memory *memory, uintptr_t descriptor, char list[LIST_SIZE])
{
    list[0] = '\0';
    return clr_descriptor_read(&memory->clr, descriptor, list_entry, list);
}

static bool is_accepted(const char *json)
{
    char list[LIST_SIZE];
    struct toy_memory *memory = toy_memory_create();
    bool ok = list_entries(memory, toy_memory_add_descriptor(memory, json, pointers, 2), list);
    free(memory);
    return ok;
}

static void each_way_of_writing_a_number_is_read(void)
{
    char list[LIST_SIZE];
    struct toy_memory *memory = toy_memory_create();
    CU_ASSERT(list_entries(memory, toy_memory_add_descriptor(memory, whole, pointers, 2), list));
    CU_ASSERT_STRING_EQUAL(list, "Thread.!=96 Thread.Id=16 Thread.Frame=8 $Mask=31 $Store=5000 "
                                 "$Count=12 @Thread=1 @Loader=2 ");
    free(memory);
}

static void the_gcs_descriptor_is_read_once_it_is_there_and_cannot_lead_in_a_circle(void)
{
    char list[LIST_SIZE];
    struct toy_memory *memory = toy_memory_create();
    uintptr_t variable = toy_memory_add(memory, NULL, sizeof(uintptr_t));
    uintptr_t outer = toy_memory_add_descriptor(
        memory, "{\"subDescriptors\":{\"GC\":[[0],\"pointer\"]},\"globals\":{\"A\":1}}", &variable,
        1);
    uintptr_t inner = toy_memory_add_descriptor(memory, "{\"globals\":{\"B\":2}}", NULL, 0);
    const struct {
        uintptr_t nested;
        const char *list;
    } cases[] = {{0, "$A=1 "}, {inner, "$B=2 $A=1 "}, {outer, "$A=1 $A=1 "}};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        *(uintptr_t *)toy_memory_at(memory, variable) = cases[i].nested;
        CU_ASSERT(list_entries(memory, outer, list));
        CU_ASSERT_STRING_EQUAL(list, cases[i].list);
    }
    free(memory);
}

static void what_is_no_whole_descriptor_of_a_known_format_is_refused(void)
{
    CU_ASSERT(is_accepted("{\"version\":2}"));
    CU_ASSERT(!is_accepted("{\"version\":3}"));
    CU_ASSERT(!is_accepted("{\"baseline\":\"net12\"}"));
    CU_ASSERT(!is_accepted("{\"globals\":{\"A\":[[2],\"pointer\"]}}"));
    CU_ASSERT(!is_accepted("{\"a\":[[[[[[[[[[[[1]]]]]]]]]]]]}"));
    char part[sizeof whole] = "";
    for (size_t size = 0; size < strlen(whole); size++) {
        memcpy(part, whole, size);
        CU_ASSERT(!is_accepted(part));
    }
    char list[LIST_SIZE];
    struct toy_memory *memory = toy_memory_create();
    uintptr_t descriptor = toy_memory_add_descriptor(memory, whole, pointers, 2);
    *(char *)toy_memory_at(memory, descriptor) = 'd';
    CU_ASSERT(!list_entries(memory, descriptor, list) && !list_entries(memory, 0, list));
    free(memory);
}

/* It shows its worth under the sanitizers. */
static void damaged_text_is_read_or_refused(void)
{
    static const char marks[] = "{}[]\",:\\0x9 ";
    uint64_t seed = 1;
    int accepted = 0, rounds = 2000;
    for (int round = 0; round < rounds; round++) {
        char damaged[sizeof whole];
        memcpy(damaged, whole, sizeof whole);
        for (int i = 0; i <= round % 3; i++)
            damaged[seeded_random(&seed) % strlen(whole)] =
                marks[seeded_random(&seed) % strlen(marks)];
        accepted += is_accepted(damaged);
    }
    CU_ASSERT(accepted > 0 && accepted < rounds);
}

CU_TestInfo clr_descriptor_tests[] = {
    {"each way of writing a number is read", each_way_of_writing_a_number_is_read},
    {"the GC's descriptor is read once it is there, and cannot lead in a circle",
     the_gcs_descriptor_is_read_once_it_is_there_and_cannot_lead_in_a_circle},
    {"what is no whole descriptor of a known format is refused",
     what_is_no_whole_descriptor_of_a_known_format_is_refused},
    {"damaged text is read or refused", damaged_text_is_read_or_refused},
    CU_TEST_INFO_NULL,
};
