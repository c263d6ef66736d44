#include "analysis/trend.h"
#include "base/array.h"
#include "store_fixture.h"

#define TREND(...) trend_of((int64_t[]){__VA_ARGS__}, COUNT_OF(((int64_t[]){__VA_ARGS__})), 40)
#define GROWS(...) (TREND(__VA_ARGS__) == TREND_GROWING)

static void lasting_growth_is_found(void)
{
    CU_ASSERT(GROWS(0, 100, 200));
    CU_ASSERT(GROWS(0, 9000, 9100));                        /* behind a warm-up */
    CU_ASSERT(GROWS(0, 0, 0, 0, 100, 200, 300, 400));       /* starting late */
    CU_ASSERT(GROWS(0, 150, 100, 250, 200, 350, 300, 450)); /* under noise */
    CU_ASSERT(GROWS(200, 0, 300, 150, 400, 250, 500, 350, 600, 450, 700, 550));
    CU_ASSERT(GROWS(0, 0, 100, 100, 200, 200, 300, 300));    /* in bursts */
    CU_ASSERT(GROWS(0, 100, 200, 300, 300));                 /* flat at the very end */
    CU_ASSERT(GROWS(64, 128, 256, 256, 512, 512, 512, 512)); /* a list that doubles */
}

static void what_stopped_is_told_apart(void)
{
    CU_ASSERT_EQUAL(TREND(0, 9000, 9000), TREND_LEVELLED);
    CU_ASSERT_EQUAL(TREND(0, 9000, 9010), TREND_LEVELLED);
    CU_ASSERT_EQUAL(TREND(0, 4000, 8000, 8000, 8050), TREND_LEVELLED);
    CU_ASSERT_EQUAL(TREND(0, 100, 200, 300, 400, 500, 600, 700, 700, 700), TREND_LEVELLED);
    CU_ASSERT_EQUAL(TREND(0, 0, 9000), TREND_ONCE);
    CU_ASSERT_EQUAL(TREND(0, 10, 20), TREND_NONE);
    CU_ASSERT_EQUAL(TREND(0, 500, 900, 0, 100, 400, 600), TREND_NONE);
    CU_ASSERT_EQUAL(TREND(300, 200, 100), TREND_NONE);
}

/* Even a plain ascent happens by chance, once in 720 series of six. */
static void noise_is_rarely_taken_for_growth(void)
{
    enum { SERIES = 2000 };
    uint64_t seed = 1;
    for (size_t count = 6; count <= 16; count++) {
        int found = 0;
        for (int series = 0; series < SERIES; series++) {
            int64_t values[16];
            for (size_t i = 0; i < count; i++)
                values[i] = (int64_t)(seeded_random(&seed) % 10000);
            found += trend_of(values, count, 40) == TREND_GROWING;
        }
        CU_ASSERT(found < SERIES / 20);
    }
}

CU_TestInfo trend_tests[] = {
    {"lasting growth is found", lasting_growth_is_found},
    {"what stopped growing is told apart", what_stopped_is_told_apart},
    {"noise is rarely taken for growth", noise_is_rarely_taken_for_growth},
    CU_TEST_INFO_NULL,
};
