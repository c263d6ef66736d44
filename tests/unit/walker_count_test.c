#include <stdio.h>
#include <sys/stat.h>

#include "base/cpu_limit.h"
#include "record/walker_count.h"
#include "suite.h"
#include "wire/wire.h"

static const struct walker_limits roomy = {.anonymous_bytes = INT64_C(8) << 30,
                                           .free_bytes = INT64_C(8) << 30,
                                           .affinity_cores = 64,
                                           .quota_cores = INT64_MAX,
                                           .free_threads = INT64_MAX};

static void each_limit_alone_lowers_the_count(void)
{
    struct walker_limits limits = roomy;
    CU_ASSERT(walker_count_within(limits, false) == WIRE_MAX_WALKERS);
    limits.affinity_cores = 3;
    CU_ASSERT(walker_count_within(limits, true) == 3);

    limits = roomy;
    limits.quota_cores = 2;
    CU_ASSERT(walker_count_within(limits, false) == 2 && walker_count_within(limits, true) == 1);
    limits.quota_cores = 0;
    CU_ASSERT(walker_count_within(limits, true) == 1);

    limits = roomy;
    limits.anonymous_bytes = 100 << 20;
    CU_ASSERT(walker_count_within(limits, false) == 2);
    limits = roomy;
    limits.free_bytes = 10 << 20;
    CU_ASSERT(walker_count_within(limits, false) == 1);
    limits = roomy;
    limits.free_threads = 20;
    CU_ASSERT(walker_count_within(limits, false) == 1);
}

static void put_number(const char *name, const char *number)
{
    FILE *file = fopen(scratch_path(name), "w");
    REQUIRE(file && fputs(number, file) >= 0 && fclose(file) == 0);
}

static void the_fullest_level_of_a_group_bounds_its_threads(void)
{
    struct memory_group group = {.is_v2 = true};
    REQUIRE(mkdir(scratch_path("pod"), 0700) == 0 && mkdir(scratch_path("pod/app"), 0700) == 0);
    snprintf(group.folder, sizeof group.folder, "%s", scratch_path("pod/app"));
    put_number("pod/app/pids.max", "max\n");
    put_number("pod/app/pids.current", "30\n");
    group.mount_size = (size_t)snprintf(NULL, 0, "%s", scratch_path("pod"));
    CU_ASSERT(pids_group_room(&group) == INT64_MAX);
    put_number("pod/app/pids.max", "100\n");
    CU_ASSERT(pids_group_room(&group) == 70);
    put_number("pod/pids.max", "200\n");
    put_number("pod/pids.current", "195\n");
    CU_ASSERT(pids_group_room(&group) == 5);
}

CU_TestInfo walker_count_tests[] = {
    {"each limit alone lowers the count", each_limit_alone_lowers_the_count},
    {"the fullest level of a group bounds its threads",
     the_fullest_level_of_a_group_bounds_its_threads},
    CU_TEST_INFO_NULL,
};
