/* Threads that help the calling one through a stretch of computing. They run at low priority with
 * all signals blocked, and what they do not get to, the caller does: so nothing here can fail.
 *
 * A task works on memory that was set aside for it. It does not use SQLite, the console, a dump or
 * another process, and its result does not depend on the thread that runs it. A child of fork()
 * must not use its parent's workers. */
#ifndef HEAPDB_BASE_WORKERS_H
#define HEAPDB_BASE_WORKERS_H

#include <stdbool.h>
#include <stddef.h>

enum { MAX_THREADS = 8 };

/* How many threads to use, the caller's among them: HEAPDB_THREADS, or else what the affinity mask
 * and the control group's CPU quota allow. From 1 to MAX_THREADS. The quota is read only once. */
size_t workers_thread_count(void);
/* What the quota allows, from the text of /proc/self/cgroup and mountinfo, which it cuts up. */
size_t workers_within_quota(char *groups, char *mounts);

struct task {
    /* `thread` is 0 for the caller's, and below the number given to `workers_start`. */
    void (*run)(void *context, size_t thread);
    void *context;
    struct task *next; /* this and `is_pending` start as zero, and belong to the workers */
    bool is_pending;
};

/* All calls come from the thread that started them, and take NULL for "no helpers". */
struct workers;

/* `thread_count` includes the caller's. NULL if that is 1, or if no thread could be started. */
struct workers *workers_start(size_t thread_count);
/* Tasks are begun in the order of these calls. With no helpers, this runs it. */
void workers_post(struct workers *workers, struct task *task);
/* Returns when the task is done, or was never posted. Meanwhile it runs those that wait. */
void workers_await(struct workers *workers, struct task *task);
/* Finishes all tasks first. */
void workers_stop(struct workers *workers);

#endif
