#include "base/workers.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/console.h"
#include "base/cpu_limit.h"
#include "base/proc_files.h"

enum {
    STACK_SIZE = 1 << 20,
    NICENESS = 10, /* above the caller's */
    NOTABLE_DELAY_NS = 5000000,
    REST_PER_DELAY = 8,
};

struct helper {
    struct workers *workers;
    pthread_t thread;
};

struct workers {
    pthread_mutex_t lock;
    pthread_cond_t has_task, has_result, has_stopped;
    struct task *first, *last; /* not begun yet */
    bool is_stopping;
    size_t thread_count;
    struct helper helpers[MAX_THREADS]; /* by thread, so the first is unused */
};

static size_t lesser(size_t a, size_t b)
{
    return a < b ? a : b;
}

size_t workers_within_quota(char *groups, char *mounts)
{
    struct memory_group group;
    control_group_parse("cpu", groups, mounts, &group);
    /* Half: a group that has used up its quota is stopped whole, whatever the priorities, and the
     * target may be in it. */
    size_t count = lesser(MAX_THREADS, (size_t)(cpu_group_cores(&group) / 2));
    return count ? count : 1;
}

static size_t count_within_own_quota;

static void read_own_quota(void)
{
    char *groups = proc_read("/proc/self/cgroup", NULL);
    char *mounts = proc_read("/proc/self/mountinfo", NULL);
    count_within_own_quota = workers_within_quota(groups, mounts);
    free(groups);
    free(mounts);
}

static size_t count_allowed(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_own_quota);
    cpu_set_t cores;
    /* This fails only where there are more cores than the set holds. */
    if (sched_getaffinity(0, sizeof cores, &cores) != 0)
        return count_within_own_quota;
    return lesser(count_within_own_quota, (size_t)CPU_COUNT(&cores));
}

size_t workers_thread_count(void)
{
    static atomic_bool has_warned;
    const char *text = getenv("HEAPDB_THREADS");
    if (!text || !*text)
        return count_allowed();
    char *end;
    long count = strtol(text, &end, 10);
    if (!*end && count >= 1)
        return lesser((size_t)count, MAX_THREADS);
    if (!atomic_exchange(&has_warned, true))
        console_warn("HEAPDB_THREADS is ignored; set it to a number from 1 to %d", MAX_THREADS);
    return count_allowed();
}

/* With the lock held, which it gives up meanwhile. */
static void run_first(struct workers *workers, size_t thread)
{
    struct task *task = workers->first;
    workers->first = task->next;
    pthread_mutex_unlock(&workers->lock);
    task->run(task->context, thread);
    pthread_mutex_lock(&workers->lock);
    task->is_pending = false;
    pthread_cond_signal(&workers->has_result);
}

static void rest(struct workers *workers, int64_t duration_ns)
{
    int64_t end_ns = clock_after(duration_ns);
    struct timespec end = {.tv_sec = end_ns / SECOND, .tv_nsec = end_ns % SECOND};
    while (!workers->is_stopping &&
           pthread_cond_timedwait(&workers->has_stopped, &workers->lock, &end) == 0)
        continue;
}

/* On busy cores a helper of low priority is set aside in mid-task, and holds up the caller. One
 * that this happened to stays away for a while, so that helpers cost little where they cannot
 * help. */
static void run_first_or_give_way(struct workers *workers, size_t thread)
{
    int64_t start_ns = clock_now(), used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID);
    run_first(workers, thread);
    used_ns = clock_read(CLOCK_THREAD_CPUTIME_ID) - used_ns;
    int64_t delay_ns = clock_now() - start_ns - used_ns;
    if (delay_ns > NOTABLE_DELAY_NS && delay_ns > used_ns)
        rest(workers, REST_PER_DELAY * delay_ns);
}

static void *help(void *context)
{
    struct helper *helper = context;
    struct workers *workers = helper->workers;
    /* On Linux each thread has its own. */
    id_t id = (id_t)syscall(SYS_gettid);
    setpriority(PRIO_PROCESS, id, getpriority(PRIO_PROCESS, id) + NICENESS);
    pthread_mutex_lock(&workers->lock);
    while (!workers->is_stopping) {
        if (workers->first)
            run_first_or_give_way(workers, (size_t)(helper - workers->helpers));
        else
            pthread_cond_wait(&workers->has_task, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
    return NULL;
}

static void start_helpers(struct workers *workers, size_t thread_count)
{
    pthread_attr_t attributes;
    sigset_t all, before;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    for (workers->thread_count = 1; workers->thread_count < thread_count; workers->thread_count++) {
        struct helper *helper = &workers->helpers[workers->thread_count];
        helper->workers = workers;
        if (pthread_create(&helper->thread, &attributes, help, helper) != 0)
            break;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
}

struct workers *workers_start(size_t thread_count)
{
    struct workers *workers = thread_count > 1 ? calloc(1, sizeof *workers) : NULL;
    if (!workers)
        return NULL;
    pthread_condattr_t monotonic;
    pthread_condattr_init(&monotonic);
    pthread_condattr_setclock(&monotonic, CLOCK_MONOTONIC);
    pthread_mutex_init(&workers->lock, NULL);
    pthread_cond_init(&workers->has_task, NULL);
    pthread_cond_init(&workers->has_result, NULL);
    pthread_cond_init(&workers->has_stopped, &monotonic);
    pthread_condattr_destroy(&monotonic);
    start_helpers(workers, lesser(thread_count, MAX_THREADS));
    if (workers->thread_count > 1)
        return workers;
    workers_stop(workers);
    return NULL;
}

void workers_post(struct workers *workers, struct task *task)
{
    if (!workers) {
        task->run(task->context, 0);
        return;
    }
    pthread_mutex_lock(&workers->lock);
    task->next = NULL;
    task->is_pending = true;
    *(workers->first ? &workers->last->next : &workers->first) = task;
    workers->last = task;
    pthread_mutex_unlock(&workers->lock);
    pthread_cond_signal(&workers->has_task);
}

void workers_await(struct workers *workers, struct task *task)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    while (task->is_pending) {
        if (workers->first)
            run_first(workers, 0);
        else
            pthread_cond_wait(&workers->has_result, &workers->lock);
    }
    pthread_mutex_unlock(&workers->lock);
}

void workers_stop(struct workers *workers)
{
    if (!workers)
        return;
    pthread_mutex_lock(&workers->lock);
    while (workers->first)
        run_first(workers, 0);
    workers->is_stopping = true;
    pthread_cond_broadcast(&workers->has_task);
    pthread_cond_broadcast(&workers->has_stopped);
    pthread_mutex_unlock(&workers->lock);
    for (size_t thread = 1; thread < workers->thread_count; thread++)
        pthread_join(workers->helpers[thread].thread, NULL);
    pthread_cond_destroy(&workers->has_task);
    pthread_cond_destroy(&workers->has_result);
    pthread_cond_destroy(&workers->has_stopped);
    pthread_mutex_destroy(&workers->lock);
    free(workers);
}
