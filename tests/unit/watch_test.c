#include "record/watch.h"

#include "base/array.h"
#include "base/clock.h"
#include "store_fixture.h"

static void a_plan_ends_on_time_and_its_gaps_never_narrow(void)
{
    static const int64_t durations[] = {MILLISECOND,  SECOND,         17 * SECOND,
                                        120 * SECOND, 86400 * SECOND, INT64_MAX};
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        int64_t beats[WATCH_MAX_SNAPSHOTS];
        size_t count = watch_plan(durations[i], beats);
        REQUIRE(count >= 4 && count <= WATCH_MAX_SNAPSHOTS);
        CU_ASSERT(beats[0] > 0 && beats[0] <= SECOND + MILLISECOND);
        CU_ASSERT(beats[count - 1] == durations[i]);
        for (size_t at = 2; at < count; at++)
            CU_ASSERT(beats[at] - beats[at - 1] + 2 >= beats[at - 1] - beats[at - 2]);
    }
}

static void an_hours_watch_that_is_cut_short_has_a_series(void)
{
    int64_t beats[WATCH_MAX_SNAPSHOTS];
    size_t count = watch_plan(3600 * SECOND, beats);
    CU_ASSERT(beats[2] < 6 * SECOND);
    for (size_t at = 4; at < count; at++)
        CU_ASSERT(beats[at - 1] > beats[at] / 2);
}

CU_TestInfo watch_tests[] = {
    {"a plan ends on time, and its gaps never narrow",
     a_plan_ends_on_time_and_its_gaps_never_narrow},
    {"an hour's watch that is cut short has a series",
     an_hours_watch_that_is_cut_short_has_a_series},
    CU_TEST_INFO_NULL,
};
