#include "agent/system.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

USE_FIRST_VERSION(pthread_attr_setstacksize);
USE_FIRST_VERSION(pthread_create);
USE_FIRST_VERSION(pthread_detach);
USE_FIRST_VERSION(pthread_join);
USE_FIRST_VERSION(pthread_mutex_trylock);
USE_FIRST_VERSION(pthread_sigmask);

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * SECOND_NS + (uint64_t)now.tv_nsec;
}

uint64_t agent_now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

void agent_sleep(uint64_t ns)
{
    struct timespec left = {.tv_sec = (time_t)(ns / SECOND_NS), .tv_nsec = (long)(ns % SECOND_NS)};
    while (nanosleep(&left, &left) != 0 && errno == EINTR)
        continue;
}

/* All instances of the agent share it. A `memory` of NULL is a free place, and a size of 0 one that
 * is being taken or given up. */
enum { MAX_LISTED_MAPS = 512 };
static struct listed_map {
    void *_Atomic memory;
    _Atomic size_t size, discounted_bytes;
} listed_maps[MAX_LISTED_MAPS];

static void list_map(void *memory, size_t size)
{
    for (struct listed_map *map = listed_maps; map < listed_maps + MAX_LISTED_MAPS; map++) {
        void *none = NULL;
        if (!map->memory && atomic_compare_exchange_strong(&map->memory, &none, memory)) {
            map->size = size;
            return;
        }
    }
}

static struct listed_map *find_map(const void *memory)
{
    for (struct listed_map *map = listed_maps; map < listed_maps + MAX_LISTED_MAPS; map++)
        if (map->memory == memory)
            return map;
    return NULL;
}

void agent_visit_maps(void (*visit)(void *context, void *memory, size_t size), void *context)
{
    for (struct listed_map *map = listed_maps; map < listed_maps + MAX_LISTED_MAPS; map++) {
        void *memory = map->memory;
        size_t size = map->size;
        if (memory && size && map->memory == memory)
            visit(context, memory, size);
    }
}

static void *map_pages(size_t size, int sharing)
{
    void *memory =
        mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        return NULL;
    /* A huge page would charge the target 2 MiB for the first byte touched. */
    madvise(memory, size, MADV_NOHUGEPAGE);
    list_map(memory, size);
    return memory;
}

void *agent_map(size_t size)
{
    return map_pages(size, MAP_PRIVATE);
}

void *agent_map_shared(size_t size)
{
    return map_pages(size, MAP_SHARED);
}

void agent_unmap(void *memory, size_t size)
{
    if (!memory)
        return;
    struct listed_map *map = find_map(memory);
    if (map) {
        map->size = map->discounted_bytes = 0;
        map->memory = NULL;
    }
    munmap(memory, size);
}

void agent_prefault(void *memory, size_t size)
{
    for (size_t offset = 0; offset < size; offset += 4096)
        __atomic_fetch_add((char *)memory + offset, 0, __ATOMIC_RELAXED);
}

bool agent_read_file(const char *path, char *text, size_t capacity)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    ssize_t size = read(file, text, capacity - 1);
    close(file);
    text[size > 0 ? size : 0] = '\0';
    return size > 0;
}

uint64_t agent_parse_number(const char *text)
{
    uint64_t number = 0;
    for (; *text >= '0' && *text <= '9'; text++)
        number = number * 10 + (uint64_t)(*text - '0');
    return number;
}

static uint64_t number_after_spaces(const char *text, int spaces)
{
    for (; *text && spaces > 0; text++)
        spaces -= *text == ' ';
    return agent_parse_number(text);
}

void agent_discount_memory(const void *memory, size_t resident_bytes)
{
    struct listed_map *map = find_map(memory);
    if (map)
        map->discounted_bytes = resident_bytes;
}

uint64_t agent_resident_memory(void)
{
    char text[256];
    if (!agent_read_file("/proc/self/statm", text, sizeof text))
        return 0;
    return number_after_spaces(text, 1) * (uint64_t)getpagesize();
}

int64_t agent_working_set(void)
{
    uint64_t resident = agent_resident_memory(), own = 0;
    for (struct listed_map *map = listed_maps; map < listed_maps + MAX_LISTED_MAPS; map++)
        own += map->size ? map->discounted_bytes : 0;
    return resident > own ? (int64_t)(resident - own) : -1;
}

/* The signal that a descriptor would raise if it were asynchronous, which ours never are. The
 * kernel forgets it with the descriptor, so closing one needs no bookkeeping. */
enum { DESCRIPTOR_MARK = SIGXFSZ };

int agent_mark_descriptor(int descriptor)
{
    if (descriptor >= 0)
        fcntl(descriptor, F_SETSIG, DESCRIPTOR_MARK);
    return descriptor;
}

bool agent_has_marked(int descriptor)
{
    return fcntl(descriptor, F_GETSIG) == DESCRIPTOR_MARK;
}

uint64_t agent_process_start(void)
{
    char text[1024];
    const char *after_name =
        agent_read_file("/proc/self/stat", text, sizeof text) ? strrchr(text, ')') : NULL;
    if (!after_name)
        return 0;
    uint64_t tick_ns = SECOND_NS / (uint64_t)sysconf(_SC_CLK_TCK);
    uint64_t age = read_clock(CLOCK_BOOTTIME) - number_after_spaces(after_name, 20) * tick_ns;
    uint64_t now = agent_now();
    return age < now ? now - age : 0;
}

bool agent_try_lock(pthread_mutex_t *lock)
{
    return pthread_mutex_trylock(lock) == 0;
}

static bool start_thread(pthread_t *thread, const pthread_attr_t *attributes,
                         const sigset_t *blocked, void *(*run)(void *), void *argument)
{
    /* A new thread inherits its name as it does its mask. */
    char name[16] = "";
    sigset_t before;
    prctl(PR_GET_NAME, name);
    prctl(PR_SET_NAME, AGENT_THREAD_NAME);
    pthread_sigmask(SIG_BLOCK, blocked, &before);
    bool started = pthread_create(thread, attributes, run, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    prctl(PR_SET_NAME, name);
    return started;
}

bool agent_thread_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* Faults, and the signals that runtimes suspend threads with, stay open. */
    static const int program_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2,
                                          SIGPIPE, SIGALRM, SIGCHLD, SIGCONT, SIGWINCH};
    sigset_t blocked;
    sigemptyset(&blocked);
    for (size_t i = 0; i < sizeof program_signals / sizeof *program_signals; i++)
        sigaddset(&blocked, program_signals[i]);
    return start_thread(thread, NULL, &blocked, run, argument);
}

bool agent_helper_start(pthread_t *thread, void *(*run)(void *), void *argument)
{
    /* The program's thread-local data lies in it too. It is too small for a huge page. */
    enum { STACK_SIZE = 1 << 20 };
    pthread_attr_t attributes;
    sigset_t all;
    sigfillset(&all);
    if (pthread_attr_init(&attributes) != 0)
        return false;
    bool started = pthread_attr_setstacksize(&attributes, STACK_SIZE) == 0 &&
                   start_thread(thread, &attributes, &all, run, argument);
    pthread_attr_destroy(&attributes);
    return started;
}

void agent_thread_join(pthread_t thread)
{
    pthread_join(thread, NULL);
}

void agent_thread_detach(pthread_t thread)
{
    pthread_detach(thread);
}
