/* Runs every suite, or those named as arguments. */
#include <CUnit/Basic.h>
#include <ftw.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "suite.h"

#define ITEM(name) extern CU_TestInfo name##_tests[];
#include "suite_list.h"
#undef ITEM

static char scratch_folder[PATH_MAX / 2];

const char *scratch_path(const char *name)
{
    static char paths[8][PATH_MAX];
    static unsigned calls;
    char *path = paths[calls++ % 8];
    const char *suite = CU_get_current_suite()->pName;
    snprintf(path, PATH_MAX, "%s/%s/%s", scratch_folder, suite, name);
    return path;
}

uint64_t seeded_random(uint64_t *state)
{
    uint64_t mixed = *state += 0x9e3779b97f4a7c15;
    mixed = (mixed ^ (mixed >> 30)) * 0xbf58476d1ce4e5b9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94d049bb133111eb;
    return mixed ^ (mixed >> 31);
}

static int enter_suite_folder(void)
{
    const char *folder = scratch_path("");
    return mkdir(folder, 0700) || setenv("XDG_CACHE_HOME", folder, 1);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static void add_suite(const char *name, const CU_TestInfo *tests, char **wanted)
{
    bool is_wanted = !*wanted;
    for (; *wanted; wanted++)
        is_wanted |= strcmp(*wanted, name) == 0;
    if (!is_wanted)
        return;
    CU_pSuite suite = CU_add_suite(name, enter_suite_folder, NULL);
    for (; tests->pName; tests++)
        CU_add_test(suite, tests->pName, tests->pTestFunc);
}

int main(int argc, char **argv)
{
    (void)argc;
    const char *temporary = getenv("TMPDIR");
    snprintf(scratch_folder, sizeof scratch_folder, "%s/heapdb-unit-XXXXXX",
             temporary ? temporary : "/tmp");
    if (!mkdtemp(scratch_folder) || CU_initialize_registry() != CUE_SUCCESS) {
        perror(scratch_folder);
        return 1;
    }
    CU_set_error_action(CUEA_ABORT);
#define ITEM(name) add_suite(#name, name##_tests, argv + 1);
#include "suite_list.h"
#undef ITEM
    CU_basic_set_mode(CU_BRM_NORMAL);
    CU_basic_run_tests();
    bool passed = CU_get_number_of_tests_run() > 0 && CU_get_number_of_failures() == 0;
    CU_cleanup_registry();
    nftw(scratch_folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
    return passed ? 0 : 1;
}
