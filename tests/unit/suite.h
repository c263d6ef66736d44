/* tests/unit/NAME_test.c defines `CU_TestInfo NAME_tests[]`, ended by CU_TEST_INFO_NULL. */
#ifndef HEAPDB_TESTS_SUITE_H
#define HEAPDB_TESTS_SUITE_H

#include <CUnit/CUnit.h>
#include <stdint.h>
#include <stdlib.h>

/* Like CU_ASSERT_FATAL, in a form that static analysis knows not to return. */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (condition) {                                                                           \
            CU_PASS(#condition);                                                                   \
        } else {                                                                                   \
            CU_FAIL_FATAL(#condition);                                                             \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

/* A path in this suite's private folder, which is removed at the end and is also XDG_CACHE_HOME.
 * Holds for the next few calls. */
const char *scratch_path(const char *name);

/* The same sequence for the same seed, on every machine. */
uint64_t seeded_random(uint64_t *state);

#endif
