#include <string.h>

#include "suite.h"
#include "wire/varint.h"

static void the_quick_encoders_write_what_the_plain_one_does(void)
{
    uint64_t state = 1;
    for (unsigned round = 0; round < 64 * 100; round++) {
        uint64_t value = (round < 64 ? UINT64_MAX : seeded_random(&state)) >> round % 64;
        uint8_t plain[VARINT_MAX_SIZE], quick[VARINT_MAX_SIZE];
        size_t size = (size_t)(varint_put(plain, value) - plain);
        CU_ASSERT(varint_put_unforeseen(quick, value) == quick + size &&
                  memcmp(plain, quick, size) == 0);
        if (value < VARINT_SHORT_LIMIT)
            CU_ASSERT(varint_put_short(quick, (uint32_t)value) == quick + size &&
                      memcmp(plain, quick, size) == 0);
    }
}

CU_TestInfo varint_tests[] = {
    {"the quick encoders write what the plain one does",
     the_quick_encoders_write_what_the_plain_one_does},
    CU_TEST_INFO_NULL,
};
