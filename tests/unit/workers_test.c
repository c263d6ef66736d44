#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/workers.h"
#include "store_fixture.h"

static void put_file(const char *name, const char *text)
{
    fixture_save(scratch_path(name), text, strlen(text));
}

static size_t allowed_by(const char *groups, const char *folder, const char *type)
{
    char groups_text[256], mounts_text[1024];
    snprintf(groups_text, sizeof groups_text, "%s", groups);
    snprintf(mounts_text, sizeof mounts_text,
             "1 0 0:8 / /nowhere rw - cgroup cgroup rw,cpuset\n2 0 0:9 / %s rw - %s\n",
             scratch_path(folder), type);
    return workers_within_quota(groups_text, mounts_text);
}

static void threads_take_half_of_the_lowest_quota(void)
{
    static const char v1[] = "cgroup cgroup rw,cpu,cpuacct", v2[] = "cgroup2 cgroup2 rw";
    static const char hybrid[] = "3:cpuset:/other\n2:cpu,cpuacct:/\n0::/other\n";
    REQUIRE(mkdir(scratch_path("v2"), 0700) == 0 && mkdir(scratch_path("v2/app"), 0700) == 0 &&
            mkdir(scratch_path("v1"), 0700) == 0);
    put_file("v2/app/cpu.max", "max 100000\n");
    CU_ASSERT(allowed_by("0::/app\n", "v2", v2) == MAX_THREADS);
    put_file("v2/app/cpu.max", "650000 100000\n");
    CU_ASSERT(allowed_by("0::/app\n", "v2", v2) == 3);
    put_file("v2/cpu.max", "50000 100000\n");
    CU_ASSERT(allowed_by("0::/app\n", "v2", v2) == 1);
    put_file("v1/cpu.cfs_period_us", "50000\n");
    put_file("v1/cpu.cfs_quota_us", "-1\n");
    CU_ASSERT(allowed_by(hybrid, "v1", v1) == MAX_THREADS);
    put_file("v1/cpu.cfs_quota_us", "200000\n");
    CU_ASSERT(allowed_by(hybrid, "v1", v1) == 2);
}

static void the_variable_overrides_the_affinity_mask(void)
{
    cpu_set_t before, one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    REQUIRE(sched_getaffinity(0, sizeof before, &before) == 0 &&
            sched_setaffinity(0, sizeof one, &one) == 0);
    setenv("HEAPDB_THREADS", "3", 1);
    CU_ASSERT(workers_thread_count() == 3);
    setenv("HEAPDB_THREADS", "1000", 1);
    CU_ASSERT(workers_thread_count() == MAX_THREADS);
    unsetenv("HEAPDB_THREADS");
    CU_ASSERT(workers_thread_count() == 1);
    sched_setaffinity(0, sizeof before, &before);
}

struct loop {
    void (*run)(void *context, size_t index);
    void *context;
    size_t count;
    atomic_size_t next;
};

static void run_loop(void *context, size_t thread)
{
    (void)thread;
    struct loop *loop = context;
    for (size_t index; (index = loop->next++) < loop->count;)
        loop->run(loop->context, index);
}

/* Calls `run` for each index below `count`, side by side. */
static void for_each(size_t count, void (*run)(void *context, size_t index), void *context)
{
    struct loop loop = {.run = run, .context = context, .count = count};
    struct task tasks[MAX_THREADS];
    size_t thread_count = workers_thread_count();
    struct workers *workers = workers_start(thread_count);
    for (size_t i = 0; i < thread_count; i++) {
        tasks[i] = (struct task){.run = run_loop, .context = &loop};
        workers_post(workers, &tasks[i]);
    }
    workers_stop(workers);
}

static void count_visit(void *context, size_t index)
{
    ((int *)context)[index]++;
}

static void each_index_is_visited_once(void)
{
    enum { COUNT = 5000 };
    static int visits[COUNT + 1];
    setenv("HEAPDB_THREADS", "1", 1);
    for_each(COUNT, count_visit, visits);
    setenv("HEAPDB_THREADS", "5", 1);
    for_each(COUNT, count_visit, visits);
    for_each(0, count_visit, visits);
    unsetenv("HEAPDB_THREADS");
    for (size_t i = 0; i <= COUNT; i++)
        REQUIRE(visits[i] == (i < COUNT ? 2 : 0));
}

struct observation {
    sem_t has_begun;
    size_t thread;
    int niceness;
    sigset_t blocked;
};

static void observe(void *context, size_t thread)
{
    struct observation *seen = context;
    sem_post(&seen->has_begun);
    seen->thread = thread;
    seen->niceness = getpriority(PRIO_PROCESS, 0);
    pthread_sigmask(SIG_BLOCK, NULL, &seen->blocked);
}

static void a_helper_has_low_priority_and_takes_no_signals(void)
{
    struct observation seen;
    struct task task = {.run = observe, .context = &seen};
    int niceness = getpriority(PRIO_PROCESS, 0);
    sem_init(&seen.has_begun, 0, 0);
    struct workers *workers = workers_start(2);
    REQUIRE(workers);
    workers_post(workers, &task);
    sem_wait(&seen.has_begun);
    workers_await(workers, &task);
    CU_ASSERT(seen.thread == 1 && sigismember(&seen.blocked, SIGINT));
    CU_ASSERT(seen.niceness == (niceness < 9 ? niceness + 10 : 19));
    workers_stop(workers);
    workers_post(NULL, &task);
    CU_ASSERT(seen.thread == 0 && seen.niceness == niceness && !sigismember(&seen.blocked, SIGINT));
    sem_destroy(&seen.has_begun);
}

CU_TestInfo workers_tests[] = {
    {"threads take half of the lowest quota", threads_take_half_of_the_lowest_quota},
    {"the variable overrides the affinity mask", the_variable_overrides_the_affinity_mask},
    {"each index is visited once", each_index_is_visited_once},
    {"a helper has low priority and takes no signals",
     a_helper_has_low_priority_and_takes_no_signals},
    CU_TEST_INFO_NULL,
};
