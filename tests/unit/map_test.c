#include <string.h>

#include "base/map.h"
#include "suite.h"

static void keys_keep_their_values_through_growth(void)
{
    struct map map = {0};
    struct error error;
    for (int64_t key = 0; key < 10000; key++) {
        int64_t *value = map_insert(&map, &key, sizeof key, &error);
        REQUIRE(value && *value == 0);
        *value = key * 3;
    }
    for (int64_t key = 0; key < 20000; key++) {
        const int64_t *value = map_find(&map, &key, sizeof key);
        CU_ASSERT(key < 10000 ? value && *value == key * 3 : !value);
    }
    map_free(&map);
}

static void a_prefix_is_another_key(void)
{
    struct map map = {0};
    struct error error;
    REQUIRE(map_insert(&map, "12345678", 8, &error) && map_insert(&map, "1234", 4, &error));
    REQUIRE(map_insert(&map, "1234", 4, &error));
    CU_ASSERT_EQUAL(map.count, 2);
    CU_ASSERT_STRING_EQUAL(map_key(&map, 0), "12345678");
    map_free(&map);
}

CU_TestInfo map_tests[] = {
    {"keys keep their values through growth", keys_keep_their_values_through_growth},
    {"a prefix is another key", a_prefix_is_another_key},
    CU_TEST_INFO_NULL,
};
