#include "agent/coreclr/host/class_check.h"

/* Positions in words. */
enum { CLASS_SHARED_PART = 5, SHARED_PART_CLASS = 2 };
/* With one of these bits, the word names another MethodTable, which has the shared part. */
enum { INDIRECT_TAGS = 3 };

uintptr_t class_shared_part(struct peeker *peeker, uintptr_t class)
{
    if (class % sizeof(uintptr_t))
        return 0;
    uintptr_t shared = peek_at(peeker, class, CLASS_SHARED_PART);
    if (shared & INDIRECT_TAGS) {
        class = shared & ~(uintptr_t)INDIRECT_TAGS;
        shared = peek_at(peeker, class, CLASS_SHARED_PART);
    }
    return class && peek_at(peeker, shared, SHARED_PART_CLASS) == class ? shared : 0;
}
