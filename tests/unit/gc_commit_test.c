#include <sys/mman.h>
#include <unistd.h>

#include "record/gc_commit.h"
#include "suite.h"

enum { MIB = 1 << 20, NEIGHBOUR = 8 * MIB, COMMITTED = 3 * MIB, RESERVED = 64 * MIB };

static void map_at(char *address, size_t size, int protection, int flags)
{
    REQUIRE(mmap(address, size, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED | flags, -1,
                 0) == address);
}

/* Lays out a guard, a neighbour with these flags, and a reservation as the runtime makes it. */
static int64_t committed_above(size_t guard_size, int neighbour_flags)
{
    size_t size = 2 * MIB + NEIGHBOUR + RESERVED;
    char *room = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(room != MAP_FAILED);
    char *neighbour = room + MIB, *reservation = neighbour + NEIGHBOUR;
    if (guard_size)
        map_at(neighbour - guard_size, guard_size, PROT_NONE, 0);
    map_at(neighbour, NEIGHBOUR, PROT_READ | PROT_WRITE, neighbour_flags);
    /* Or the kernel could make one mapping of the two. */
    madvise(neighbour, NEIGHBOUR, MADV_DONTFORK);
    map_at(reservation, COMMITTED, PROT_READ | PROT_WRITE, 0);
    map_at(reservation + COMMITTED, RESERVED - COMMITTED, PROT_NONE, 0);
    madvise(reservation + COMMITTED, RESERVED - COMMITTED, MADV_DONTDUMP);

    struct gc_reservations all, own = {0};
    gc_commit_find(getpid(), RESERVED / 2, &all);
    /* The sanitizers have reservations too. */
    for (size_t i = 0; i < all.count; i++)
        if (all.ranges[i].end == (uintptr_t)reservation + RESERVED)
            own.ranges[own.count++] = all.ranges[i];
    int64_t bytes = gc_commit_bytes(getpid(), &own);
    munmap(room, size);
    return bytes;
}

static void a_stack_or_the_agents_memory_just_below_the_heap_is_not_counted(void)
{
    CU_ASSERT(committed_above((size_t)getpagesize(), MAP_STACK) == COMMITTED);
    CU_ASSERT(committed_above(0, MAP_NORESERVE) == COMMITTED);
    CU_ASSERT(committed_above(0, 0) == NEIGHBOUR + COMMITTED);
}

CU_TestInfo gc_commit_tests[] = {
    {"a stack or the agent's memory just below the heap is not counted",
     a_stack_or_the_agents_memory_just_below_the_heap_is_not_counted},
    CU_TEST_INFO_NULL,
};
