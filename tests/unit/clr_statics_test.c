#include <sys/mman.h>
#include <unistd.h>

#include "agent/coreclr/host/own_memory.h"
#include "clr/statics.h"
#include "suite.h"

/* The runtime's record of a class's statics has 3 words, 4 for a generic class, and 5 with thread
 * statics. Any of them can come first in a block of its memory. */
static void a_record_is_found_with_nothing_readable_before_it(void)
{
    enum { FIELDS = 0x5000, REFERENCES = 0x7000, THREAD_INDEX = 9, AUXILIARY_DATA = 4 };
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *memory = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct own_memory own;
    struct clr_layout layout;
    CU_ASSERT_FATAL(memory != MAP_FAILED && mprotect(memory, page, PROT_NONE) == 0);
    CU_ASSERT_FATAL(own_memory_open(&own, &layout));
    clr_layout_open(&layout, &own.clr, 11, 0);
    const struct storage_reader reader = {.clr = &own.clr};
    uintptr_t class[AUXILIARY_DATA + 1] = {0}, *block = (void *)(memory + page);
    const uintptr_t record[] = {(uintptr_t)THREAD_INDEX << 32, FIELDS, REFERENCES, 0,
                                (uintptr_t) class};
    for (size_t words = 3; words <= 5; words++) {
        for (size_t i = 0; i < words; i++)
            block[i] = record[5 - words + i];
        class[AUXILIARY_DATA] = (uintptr_t)(block + words);
        struct class_storage storage;
        CU_ASSERT(class_storage_find(&reader, (uintptr_t) class, words > 3, &storage));
        CU_ASSERT(storage.references == REFERENCES);
        CU_ASSERT(storage.fields == (words > 3 ? FIELDS : 0));
        CU_ASSERT(storage.per_thread.is_given == (words == 5));
        CU_ASSERT(storage.per_thread.index == (words == 5 ? THREAD_INDEX : 0));
        block[words - 1] = 0;
        CU_ASSERT(!class_storage_find(&reader, (uintptr_t) class, words > 3, &storage));
    }
    own_memory_close(&own);
    munmap(memory, 2 * page);
}

CU_TestInfo clr_statics_tests[] = {
    {"a record is found with nothing readable before it",
     a_record_is_found_with_nothing_readable_before_it},
    CU_TEST_INFO_NULL,
};
