#include <string.h>

#include "suite.h"
#include "wire/objects.h"
#include "wire/varint.h"

static void the_quick_encoder_writes_what_the_plain_one_does(void)
{
    for (uint32_t value = 0; value < VARINT_SHORT_LIMIT; value++) {
        uint8_t plain[VARINT_MAX_SIZE], quick[VARINT_MAX_SIZE];
        size_t size = (size_t)(varint_put(plain, value) - plain);
        CU_ASSERT(varint_put_short(quick, value) == quick + size &&
                  memcmp(plain, quick, size) == 0);
    }
}

static void a_distance_takes_the_fewest_bytes_that_hold_it(void)
{
    uint64_t state = 1;
    for (unsigned round = 0; round < 64 * 100; round++) {
        uint64_t bits = round < 64 ? UINT64_C(1) << 63 : seeded_random(&state);
        int64_t distance = (int64_t)bits >> round % 64 & ~7;
        size_t fewest = 1;
        while (distance >> (8 * fewest - 1) != (distance < 0 ? -1 : 0))
            fewest++;
        uint8_t bytes[DISTANCE_MAX_SIZE];
        CU_ASSERT(distance_put(bytes, (uint64_t)distance) == bytes + fewest);
        memset(bytes + fewest, 0x5a, sizeof bytes - fewest);
        CU_ASSERT(distance_size(bytes) == fewest && distance_get(bytes) == (uint64_t)distance);
    }
}

CU_TestInfo varint_tests[] = {
    {"the quick encoder writes what the plain one does",
     the_quick_encoder_writes_what_the_plain_one_does},
    {"a distance takes the fewest bytes that hold it",
     a_distance_takes_the_fewest_bytes_that_hold_it},
    CU_TEST_INFO_NULL,
};
