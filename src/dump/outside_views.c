#include "dump/outside_views.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { BLOCK_SIZE = 256 << 10, BLOCK_COUNT = 32, POOL_SIZE = BLOCK_SIZE * BLOCK_COUNT };
enum { MAX_VIEWS = 1 << 15 };

struct view {
    uintptr_t start; /* in the other process */
    uint8_t *place;
    size_t size;
};

/* A handler can reach nothing else. */
static struct {
    view_filler *fill;
    void *context;
    struct sigaction found;
    int pool_file;
    uint8_t *pool;
    struct view blocks[BLOCK_COUNT]; /* where each of the pool's is mapped */
    size_t next_block, count;
    struct view items[MAX_VIEWS];
} views;

static void *reserve(void *place, size_t size)
{
    return mmap(place, size, PROT_NONE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (place ? MAP_FIXED : 0), -1, 0);
}

static void drop_block(struct view *block)
{
    if (block->size)
        reserve(block->place, block->size);
    block->size = 0;
}

static bool bring_in(const struct view *view, size_t offset)
{
    size_t index = views.next_block++ % BLOCK_COUNT;
    struct view *block = &views.blocks[index];
    drop_block(block);
    offset -= offset % BLOCK_SIZE;
    *block = (struct view){view->start + offset, view->place + offset,
                           view->size - offset < BLOCK_SIZE ? view->size - offset : BLOCK_SIZE};
    views.fill(views.context, block->start, views.pool + index * BLOCK_SIZE, block->size);
    return mmap(block->place, block->size, PROT_READ, MAP_SHARED | MAP_FIXED | MAP_POPULATE,
                views.pool_file, (off_t)(index * BLOCK_SIZE)) != MAP_FAILED;
}

static size_t offset_in(const struct view *view, const void *address)
{
    return (uintptr_t)address - (uintptr_t)view->place;
}

static bool serve(const void *address)
{
    /* It is there already, so this was a write. */
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        if (offset_in(&views.blocks[i], address) < views.blocks[i].size)
            return false;
    for (size_t i = views.count; i-- > 0;)
        if (offset_in(&views.items[i], address) < views.items[i].size)
            return bring_in(&views.items[i], offset_in(&views.items[i], address));
    return false;
}

/* Any other fault happens again on return, and then takes its usual course. */
static void on_fault(int number, siginfo_t *info, void *context)
{
    (void)context;
    int saved_errno = errno;
    if (info->si_code <= 0 || !serve(info->si_addr))
        sigaction(number, &views.found, NULL);
    if (info->si_code <= 0)
        raise(number);
    errno = saved_errno;
}

bool views_open(view_filler *fill, void *context, struct error *error)
{
    int file = memfd_create("heapdb-views", MFD_CLOEXEC);
    void *pool =
        file >= 0 && ftruncate(file, POOL_SIZE) == 0
            ? mmap(NULL, POOL_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_POPULATE, file, 0)
            : MAP_FAILED;
    if (pool == MAP_FAILED) {
        error_format(error, EXIT_FAILED,
                     "cannot set memory aside for reading the process: %s; raise heapdb's limits",
                     strerror(errno));
        if (file >= 0)
            close(file);
        return false;
    }
    views.fill = fill;
    views.context = context;
    views.pool_file = file;
    views.pool = pool;
    struct sigaction action = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, &views.found);
    sigset_t faults;
    sigemptyset(&faults);
    sigaddset(&faults, SIGSEGV);
    pthread_sigmask(SIG_UNBLOCK, &faults, NULL);
    return true;
}

void views_close(void)
{
    if (!views.pool)
        return;
    sigaction(SIGSEGV, &views.found, NULL);
    views_forget();
    for (size_t i = 0; i < views.count; i++)
        munmap(views.items[i].place, views.items[i].size);
    views.count = 0;
    munmap(views.pool, POOL_SIZE);
    close(views.pool_file);
    views.pool = NULL;
}

const uint8_t *views_get(uintptr_t start, uintptr_t end)
{
    for (size_t i = views.count; i-- > 0;) {
        const struct view *view = &views.items[i];
        if (start >= view->start && end <= view->start + view->size)
            return view->place + (start - view->start);
    }
    uint8_t *place = views.count < MAX_VIEWS ? reserve(NULL, end - start) : MAP_FAILED;
    if (place == MAP_FAILED)
        return NULL;
    views.items[views.count++] = (struct view){start, place, end - start};
    return place;
}

void views_forget(void)
{
    for (size_t i = 0; i < BLOCK_COUNT; i++)
        drop_block(&views.blocks[i]);
}
