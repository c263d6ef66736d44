#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/memory_limit.h"
#include "suite.h"

static void put_file(const char *name, const char *text)
{
    FILE *file = fopen(scratch_path(name), "w");
    REQUIRE(file);
    fputs(text, file);
    fclose(file);
}

/* `mount` is a line of mountinfo, with %s for the scratch folder. */
static bool limit_of(const char *groups, const char *mount, struct memory_limit *limit)
{
    char groups_text[256], mounts_text[1024];
    struct memory_group group;
    snprintf(groups_text, sizeof groups_text, "%s", groups);
    int size = sprintf(mounts_text, "1 0 8:1 / / rw - ext4 /dev/sda rw\n");
    snprintf(mounts_text + size, sizeof mounts_text - (size_t)size, mount, scratch_path(""));
    memory_group_parse(groups_text, mounts_text, &group);
    return memory_group_limit(&group, limit);
}

static void a_charge_keeps_shared_memory_apart_from_files(void)
{
    struct memory_group group = {.is_v2 = true};
    struct memory_charge charge;
    snprintf(group.folder, sizeof group.folder, "%s", scratch_path("charged"));
    REQUIRE(mkdir(group.folder, 0700) == 0);
    put_file("charged/memory.stat", "anon 500\nfile 300\nfile_mapped 7\nshmem 100\n");
    CU_ASSERT(!memory_group_charge(&group, &charge));
    put_file("charged/memory.current", "850\n");
    REQUIRE(memory_group_charge(&group, &charge));
    CU_ASSERT(charge.bytes == 850 && charge.anonymous_bytes == 500);
    CU_ASSERT(charge.file_bytes == 200 && charge.shared_bytes == 100);
}

static void in_version_2_the_ancestor_with_the_least_room_counts(void)
{
    static const char mount[] = "2 1 0:9 / %sv2 rw shared:4 - cgroup2 cgroup2 rw\n";
    REQUIRE(mkdir(scratch_path("v2"), 0700) == 0 && mkdir(scratch_path("v2/pod"), 0700) == 0 &&
            mkdir(scratch_path("v2/pod/app"), 0700) == 0);
    struct memory_limit limit;
    put_file("v2/pod/app/memory.max", "max\n");
    put_file("v2/pod/app/memory.current", "500\n");
    CU_ASSERT(!limit_of("0::/pod/app\n", mount, &limit));

    put_file("v2/pod/app/memory.max", "1000\n");
    put_file("v2/pod/app/memory.stat", "anon 1\ninactive_file 70\nactive_file 30\n");
    REQUIRE(limit_of("0::/pod/app\n", mount, &limit));
    CU_ASSERT(limit.limit_bytes == 1000 && limit.used_bytes == 400);

    put_file("v2/pod/memory.max", "8000000000\n");
    put_file("v2/pod/memory.current", "7999999900\n");
    REQUIRE(limit_of("0::/pod/app\n", mount, &limit));
    CU_ASSERT(limit.limit_bytes == 8000000000 && limit.used_bytes == 7999999900);
    CU_ASSERT(!limit_of("0::/../v2/pod\n", mount, &limit));
}

static void version_1_wins_on_a_hybrid_machine_and_its_mount_may_start_lower(void)
{
    static const char groups[] = "5:cpu:/\n4:hugetlb,memory:/docker/abc\n0::/other\n";
    static const char mount[] = "2 1 0:8 / /nowhere rw - cgroup cgroup rw,cpu\n"
                                "3 1 0:9 /docker/abc %sv1 rw - cgroup cgroup rw,hugetlb,memory\n";
    REQUIRE(mkdir(scratch_path("v1"), 0700) == 0);
    struct memory_limit limit;
    put_file("v1/memory.limit_in_bytes", "9223372036854771712\n");
    put_file("v1/memory.usage_in_bytes", "900\n");
    put_file("v1/memory.stat", "inactive_file 1\ntotal_inactive_file 200\ntotal_active_file 100\n");
    CU_ASSERT(!limit_of(groups, mount, &limit));
    put_file("v1/memory.limit_in_bytes", "2000\n");
    REQUIRE(limit_of(groups, mount, &limit));
    CU_ASSERT(limit.limit_bytes == 2000 && limit.used_bytes == 600);
    CU_ASSERT(!limit_of("4:memory:/docker/abcdef\n", mount, &limit));
}

static void version_1_tells_the_limit_of_a_parent_that_is_out_of_sight(void)
{
    static const char mount[] = "3 1 0:9 /pod/app %shidden rw - cgroup cgroup rw,memory\n";
    REQUIRE(mkdir(scratch_path("hidden"), 0700) == 0);
    struct memory_limit limit;
    put_file("hidden/memory.limit_in_bytes", "9223372036854771712\n");
    put_file("hidden/memory.usage_in_bytes", "900\n");
    put_file("hidden/memory.stat", "hierarchical_memory_limit 9223372036854771712\n");
    CU_ASSERT(!limit_of("4:memory:/pod/app\n", mount, &limit));
    put_file("hidden/memory.stat", "cache 0\nhierarchical_memory_limit 3000\n");
    REQUIRE(limit_of("4:memory:/pod/app\n", mount, &limit));
    CU_ASSERT(limit.limit_bytes == 3000 && limit.used_bytes == 900);
}

static void a_group_dies_as_one_if_it_or_a_parent_says_so(void)
{
    REQUIRE(mkdir(scratch_path("whole"), 0700) == 0 && mkdir(scratch_path("whole/app"), 0700) == 0);
    struct memory_group group = {.is_v2 = true, .mount_size = strlen(scratch_path("whole"))};
    snprintf(group.folder, sizeof group.folder, "%s", scratch_path("whole/app"));
    put_file("whole/app/memory.oom.group", "0\n");
    CU_ASSERT(!memory_room_to_fork(getpid(), &group, 0).dies_as_one);
    put_file("whole/memory.oom.group", "1\n");
    CU_ASSERT(memory_room_to_fork(getpid(), &group, 0).dies_as_one);
}

CU_TestInfo memory_limit_tests[] = {
    {"version 1 tells the limit of a parent that is out of sight",
     version_1_tells_the_limit_of_a_parent_that_is_out_of_sight},
    {"a group dies as one if it or a parent says so",
     a_group_dies_as_one_if_it_or_a_parent_says_so},
    {"a charge keeps shared memory apart from files",
     a_charge_keeps_shared_memory_apart_from_files},
    {"in version 2, the ancestor with the least room counts",
     in_version_2_the_ancestor_with_the_least_room_counts},
    {"version 1 wins on a hybrid machine, and its mount may start lower",
     version_1_wins_on_a_hybrid_machine_and_its_mount_may_start_lower},
    CU_TEST_INFO_NULL,
};
