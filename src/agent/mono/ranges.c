#include "agent/mono/ranges.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "agent/mono/exports.h"
#include "agent/system.h"

enum { PAGE_ENTRIES = 512, MAX_PAGES = 2048, BUCKET_BITS = 12, PSEUDO_ADDRESSES = 16 };

/* Entries never move and are never freed, and a writer may be paused between any two stores. */
struct entry {
    atomic_bool is_live;
    struct range range;
    _Atomic(struct entry *) next_in_bucket;
    struct entry *next_free;
};

static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;
static struct entry *pages[MAX_PAGES];
static atomic_size_t entry_count;
static _Atomic(struct entry *) buckets[1 << BUCKET_BITS];
static struct entry *free_entries;
static atomic_bool has_lost_one;
/* The finalizer queues and the like, by their made-up addresses. Mono registers these inside its
 * first collection, when a stopped thread may have the lock. */
static struct entry pseudo_ranges[PSEUDO_ADDRESSES];

/* The link that points to the entry for `start`, or else the end of its bucket. */
static _Atomic(struct entry *) *find_link(const void *start)
{
    _Atomic(struct entry *) *link =
        &buckets[(uintptr_t)start * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
    for (struct entry *entry; (entry = *link) && entry->range.start != start;)
        link = &entry->next_in_bucket;
    return link;
}

static struct entry *new_entry(void)
{
    struct entry *entry = free_entries;
    if (entry) {
        free_entries = entry->next_free;
        return entry;
    }
    size_t page = entry_count / PAGE_ENTRIES;
    if (page == MAX_PAGES)
        return NULL;
    if (!pages[page] && !(pages[page] = calloc(PAGE_ENTRIES, sizeof *entry)))
        return NULL;
    return &pages[page][entry_count++ % PAGE_ENTRIES];
}

static void on_register(MonoProfiler *profiler, const mono_byte *start, uintptr_t size,
                        MonoGCRootSource source, const void *key, const char *name)
{
    (void)profiler;
    struct range range = {(const void *)start, size, source, key, name, 0};
    if ((uintptr_t)start < PSEUDO_ADDRESSES) {
        pseudo_ranges[(uintptr_t)start].range = range;
        pseudo_ranges[(uintptr_t)start].is_live = true;
        return;
    }
    if (source == MONO_ROOT_SOURCE_STACK || source == MONO_ROOT_SOURCE_HANDLE) {
        /* Each thread registers its own. */
        range.key = mono_thread_info_current_unchecked();
        range.thread_id = syscall(SYS_gettid);
    }
    pthread_mutex_lock(&writing);
    _Atomic(struct entry *) *link = find_link(start);
    struct entry *known = *link;
    struct entry *entry = known ? known : new_entry();
    if (entry) {
        entry->range = range;
        entry->is_live = true;
        if (!known) {
            entry->next_in_bucket = NULL;
            *link = entry;
        }
    } else {
        has_lost_one = true;
    }
    pthread_mutex_unlock(&writing);
}

static void on_unregister(MonoProfiler *profiler, const mono_byte *start)
{
    (void)profiler;
    pthread_mutex_lock(&writing);
    _Atomic(struct entry *) *link = find_link(start);
    struct entry *entry = *link;
    if (entry) {
        entry->is_live = false;
        *link = entry->next_in_bucket;
        entry->next_free = free_entries;
        free_entries = entry;
    }
    pthread_mutex_unlock(&writing);
}

void ranges_follow(MonoProfilerHandle profiler)
{
    mono_profiler_set_gc_root_register_callback(profiler, on_register);
    mono_profiler_set_gc_root_unregister_callback(profiler, on_unregister);
}

static bool read_entry(const struct entry *entry, struct range *range)
{
    if (!entry || !entry->is_live)
        return false;
    *range = entry->range;
    return entry->is_live;
}

bool ranges_next(size_t *cursor, struct range *range)
{
    while (*cursor < entry_count) {
        size_t index = (*cursor)++;
        if (read_entry(&pages[index / PAGE_ENTRIES][index % PAGE_ENTRIES], range))
            return true;
    }
    return false;
}

bool ranges_find(const void *start, struct range *range)
{
    if ((uintptr_t)start < PSEUDO_ADDRESSES)
        return read_entry(&pseudo_ranges[(uintptr_t)start], range);
    return read_entry(*find_link(start), range) && range->start == start;
}

bool ranges_are_complete(void)
{
    return !has_lost_one;
}
