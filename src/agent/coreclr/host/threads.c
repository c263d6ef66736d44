#include "agent/coreclr/host/threads.h"

#include "agent/coreclr/host/profiler.h"

enum { LISTING_ATTEMPTS = 100 };

static size_t index_of(const struct threads *threads, uintptr_t id)
{
    size_t at = 0;
    while (at < threads->count && threads->ids[at] != id)
        at++;
    return at;
}

/* Needs the lock. */
static void add_once(struct threads *threads, uintptr_t id)
{
    if (!threads->is_tracking || index_of(threads, id) < threads->count)
        return;
    if (threads->count < MAX_THREADS)
        threads->ids[threads->count++] = id;
    else
        threads->is_whole = false;
}

void threads_add(struct threads *threads, uintptr_t id)
{
    pthread_mutex_lock(&threads->lock);
    add_once(threads, id);
    pthread_mutex_unlock(&threads->lock);
}

void threads_remove(struct threads *threads, uintptr_t id)
{
    pthread_mutex_lock(&threads->lock);
    size_t at = index_of(threads, id);
    if (at < threads->count)
        threads->ids[at] = threads->ids[--threads->count];
    threads->removals++;
    pthread_mutex_unlock(&threads->lock);
}

/* False when a thread ended meanwhile, as the runtime's list may then hold a freed one. */
static bool add_existing(struct profiler *profiler)
{
    struct threads *threads = &profiler->threads;
    pthread_mutex_lock(&threads->lock);
    threads->is_tracking = true;
    uint64_t removals = threads->removals;
    pthread_mutex_unlock(&threads->lock);

    struct com_object *list = NULL;
    if (COM_CALL(profiler->info, INFO_ENUM_THREADS, &list) < 0 || !list)
        return false;
    pthread_mutex_lock(&threads->lock);
    bool is_current = removals == threads->removals;
    threads->is_whole = is_current;
    for (uintptr_t id = 0; is_current && COM_CALL(list, ENUMERATOR_NEXT, 1, &id, NULL) == COM_OK;)
        add_once(threads, id);
    pthread_mutex_unlock(&threads->lock);
    COM_CALL(list, UNKNOWN_RELEASE);
    return is_current;
}

void threads_track(struct profiler *profiler)
{
    if (!masks_set(profiler, &profiler->threads, MONITOR_THREADS))
        return;
    for (int attempt = 0; attempt < LISTING_ATTEMPTS && !add_existing(profiler); attempt++)
        continue;
}

void threads_untrack(struct profiler *profiler)
{
    struct threads *threads = &profiler->threads;
    pthread_mutex_lock(&threads->lock);
    threads->is_tracking = threads->is_whole = false;
    threads->count = 0;
    pthread_mutex_unlock(&threads->lock);
    masks_set(profiler, threads, 0);
}
