#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "analysis/memory.h"
#include "suite.h"

static void put_file(const char *name, const char *text)
{
    char path[4096];
    snprintf(path, sizeof path, "%s", scratch_path(name));
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    REQUIRE(file);
    fputs(text, file);
    fclose(file);
}

static void the_tightest_cgroup_sets_the_limit(void)
{
    struct memory_group group = {.mount_size = strlen(scratch_path("v2/sys/fs/cgroup")),
                                 .is_v2 = true};
    snprintf(group.folder, sizeof group.folder, "%s", scratch_path("v2/sys/fs/cgroup/pod/app"));
    CU_ASSERT(memory_available(&group) > 1 << 20 &&
              memory_available(&group) <= (uint64_t)memory_of_machine());
    put_file("v2/sys/fs/cgroup/pod/app/memory.max", "max\n");
    put_file("v2/sys/fs/cgroup/pod/memory.max", "5000\n");
    put_file("v2/sys/fs/cgroup/pod/memory.current", "3000\n");
    put_file("v2/sys/fs/cgroup/pod/memory.stat", "anon 2300\ninactive_file 500\nactive_file 200\n");
    CU_ASSERT_EQUAL(memory_available(&group), 2700);
}

static void a_container_on_cgroup_v1_finds_its_limit_at_the_top(void)
{
    struct memory_group group = {.mount_size = strlen(scratch_path("v1/sys/fs/cgroup/memory"))};
    snprintf(group.folder, sizeof group.folder, "%s",
             scratch_path("v1/sys/fs/cgroup/memory/docker/1"));
    put_file("v1/sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
    put_file("v1/sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
    CU_ASSERT_EQUAL(memory_available(&group), 4000);
}

static void a_refusal_names_the_amount(void)
{
    struct error error;
    CU_ASSERT(memory_require(1, 1, &error));
    REQUIRE(!memory_require(UINT64_C(900) << 40, 4000000000, &error));
    CU_ASSERT(strstr(error.message, "4,000,000,000 objects needs 900 TiB") != NULL);
}

CU_TestInfo memory_tests[] = {
    {"the tightest cgroup sets the limit", the_tightest_cgroup_sets_the_limit},
    {"a container on cgroup v1 finds its limit at the top",
     a_container_on_cgroup_v1_finds_its_limit_at_the_top},
    {"a refusal names the amount", a_refusal_names_the_amount},
    CU_TEST_INFO_NULL,
};
