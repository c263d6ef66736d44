/* An entry is one file: a checksum, the number of parts, their sizes, and the parts, each padded to
 * eight bytes. It is renamed into place, so a reader never sees half of one. The checksum is a sum
 * over slices of the parts, which can thus be written in any order. */
#include "store/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <xxhash.h>

#include "base/array.h"
#include "base/clock.h"
#include "store/internal.h"

#define CACHE_LIMIT ((uint64_t)8 << 30)

enum { CHECKSUM_WORD, COUNT_WORD, FIRST_SIZE_WORD };
enum { SLICE_SIZE = 2 << 20 };

struct cache_entry {
    void *mapping;
    size_t size;
};

static size_t padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

/* Returns -1 unless the folder is ours alone. */
static int open_folder(bool create)
{
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char path[PATH_MAX];
    int length = base && base[0] == '/'   ? snprintf(path, sizeof path, "%s/heapdb/", base)
                 : home && home[0] == '/' ? snprintf(path, sizeof path, "%s/.cache/heapdb/", home)
                                          : -1;
    if (length < 0 || (size_t)length >= sizeof path)
        return -1;
    for (char *slash = path; create && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    struct stat status;
    int folder = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (folder >= 0 && (fstat(folder, &status) != 0 || status.st_uid != geteuid() ||
                        ((status.st_mode & 077) && fchmod(folder, 0700) != 0))) {
        close(folder);
        return -1;
    }
    return folder;
}

/* The counts are part of the name, so that a forged UUID cannot fetch data of another size. */
static void name_entry(const struct snapshot *snapshot, const char *kind, char name[NAME_MAX])
{
    for (size_t i = 0; i < sizeof snapshot->uuid; i++)
        snprintf(name + 2 * i, 3, "%02x", snapshot->uuid[i]);
    snprintf(name + 32, NAME_MAX - 32, "-%lld-%lld.%.100s",
             (long long)snapshot->stored_object_count, (long long)snapshot->ref_count, kind);
}

void cache_release(const struct cache_entry *entry)
{
    if (entry)
        madvise(entry->mapping, entry->size, MADV_DONTNEED);
}

static size_t head_size(size_t part_count)
{
    return (FIRST_SIZE_WORD + part_count) * sizeof(uint64_t);
}

static uint64_t checksum_of_head(const char *name, const uint64_t *head, size_t part_count)
{
    return XXH3_64bits_withSeed(head + COUNT_WORD, head_size(part_count) - sizeof *head,
                                XXH3_64bits(name, strlen(name)));
}

struct slice {
    const char *data;
    size_t size, offset; /* in the file */
};

/* Of a part that lies at `offset`, the slice that starts `done` bytes in. */
static struct slice slice_of(const struct cache_part *part, size_t offset, size_t done)
{
    size_t left = part->size - done;
    return (struct slice){(const char *)part->data + done, left < SLICE_SIZE ? left : SLICE_SIZE,
                          offset + done};
}

static uint64_t checksum_of_slice(struct slice slice)
{
    return XXH3_64bits_withSeed(slice.data, slice.size, slice.offset);
}

/* Only one part at a time is resident, as few questions need all. */
static bool is_intact(const char *name, const struct cache_entry *entry,
                      const struct cache_part *parts, size_t part_count)
{
    const uint64_t *head = entry->mapping;
    uint64_t checksum = checksum_of_head(name, head, part_count), expected = head[CHECKSUM_WORD];
    for (size_t i = 0, offset = head_size(part_count); i < part_count; i++) {
        for (size_t done = 0; done < parts[i].size; done += SLICE_SIZE)
            checksum += checksum_of_slice(slice_of(&parts[i], offset, done));
        offset += padded(parts[i].size);
        cache_release(entry);
    }
    return checksum == expected;
}

static bool find_parts(const struct cache_entry *entry, struct cache_part *parts, size_t part_count)
{
    const uint64_t *words = entry->mapping;
    size_t offset = head_size(part_count);
    if (entry->size < offset || words[COUNT_WORD] != part_count)
        return false;
    for (size_t i = 0; i < part_count; i++) {
        uint64_t size = words[FIRST_SIZE_WORD + i];
        if (size > entry->size || padded(size) > entry->size - offset)
            return false;
        parts[i] = (struct cache_part){(const char *)entry->mapping + offset, size};
        offset += padded(size);
    }
    return true;
}

static struct cache_entry *map_entry(int file)
{
    struct stat status;
    if (fstat(file, &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid())
        return NULL;
    struct cache_entry *entry = malloc(sizeof *entry);
    if (!entry)
        return NULL;
    entry->size = (size_t)status.st_size;
    entry->mapping = mmap(NULL, entry->size, PROT_READ, MAP_PRIVATE, file, 0);
    if (entry->mapping == MAP_FAILED) {
        free(entry);
        return NULL;
    }
    futimens(file, NULL); /* the least recently used go first */
    return entry;
}

struct cache_entry *cache_open(const struct snapshot *snapshot, const char *kind,
                               struct cache_part *parts, size_t part_count)
{
    int folder = open_folder(false);
    if (folder < 0)
        return NULL;
    char name[NAME_MAX];
    name_entry(snapshot, kind, name);
    int file = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    close(folder);
    if (file < 0)
        return NULL;
    struct cache_entry *entry = map_entry(file);
    close(file);
    if (entry &&
        !(find_parts(entry, parts, part_count) && is_intact(name, entry, parts, part_count))) {
        cache_close(entry);
        return NULL;
    }
    return entry;
}

void cache_close(struct cache_entry *entry)
{
    if (entry)
        munmap(entry->mapping, entry->size);
    free(entry);
}

struct old_entry {
    char name[NAME_MAX + 1];
    uint64_t size;
    time_t used;
};

static int compare_use(const void *left, const void *right)
{
    const struct old_entry *a = left, *b = right;
    return (a->used > b->used) - (a->used < b->used);
}

static size_t list_entries(int folder, struct old_entry **entries, uint64_t *total)
{
    size_t count = 0, capacity = 0;
    struct error ignored;
    struct stat status;
    int listing = openat(folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *directory = listing < 0 ? NULL : fdopendir(listing);
    if (!directory)
        return 0;
    for (const struct dirent *item; (item = readdir(directory));) {
        if (fstatat(folder, item->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode) || !array_reserve(entries, &capacity, count + 1, &ignored))
            continue;
        struct old_entry *entry = &(*entries)[count++];
        snprintf(entry->name, sizeof entry->name, "%s", item->d_name);
        entry->used = status.st_mtime;
        *total += entry->size = (uint64_t)status.st_size;
    }
    closedir(directory);
    return count;
}

/* The cache also stays within half of the room that the disk would have without it. */
static bool make_room(int folder, uint64_t needed)
{
    struct old_entry *entries = NULL;
    uint64_t total = 0, limit = CACHE_LIMIT;
    size_t count = list_entries(folder, &entries, &total);
    struct statvfs disk;
    if (fstatvfs(folder, &disk) == 0 && (disk.f_bavail * disk.f_frsize + total) / 2 < limit)
        limit = (disk.f_bavail * disk.f_frsize + total) / 2;
    if (count > 0 && needed <= limit) {
        qsort(entries, count, sizeof *entries, compare_use);
        for (size_t i = 0; i < count && total + needed > limit; i++)
            if (unlinkat(folder, entries[i].name, 0) == 0)
                total -= entries[i].size;
    }
    free(entries);
    return total + needed <= limit;
}

bool cache_make_room(const struct store *store, uint64_t size)
{
    int folder = store->mode == STORE_TEMPORARY ? -1 : open_folder(true);
    if (folder < 0)
        return false;
    bool has_room = make_room(folder, size);
    close(folder);
    return has_room;
}

struct cache_draft {
    int folder, file;
    char name[NAME_MAX], draft_name[NAME_MAX + 40];
    uint64_t *head;
    size_t part_count, size;
    struct workers *workers;
    struct slice *slices;
    struct task *tasks; /* one for each slice, though it writes whichever is next */
    size_t slice_count;
    atomic_size_t next_slice;
    _Atomic uint64_t checksum;
    atomic_bool has_failed;
};

static bool write_slice(int file, struct slice slice)
{
    for (size_t done = 0; done < slice.size;) {
        ssize_t written =
            pwrite(file, slice.data + done, slice.size - done, (off_t)(slice.offset + done));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

static void write_next(void *context, size_t thread)
{
    (void)thread;
    struct cache_draft *draft = context;
    size_t index = atomic_fetch_add(&draft->next_slice, 1);
    if (index >= draft->slice_count || draft->has_failed)
        return;
    atomic_fetch_add(&draft->checksum, checksum_of_slice(draft->slices[index]));
    if (!write_slice(draft->file, draft->slices[index]))
        draft->has_failed = true;
}

static size_t size_of_entry(const struct cache_part *parts, size_t part_count)
{
    size_t size = head_size(part_count);
    for (size_t i = 0; i < part_count; i++)
        size += padded(parts[i].size);
    return size;
}

static bool lay_out(struct cache_draft *draft, const struct cache_part *parts, size_t part_count)
{
    draft->part_count = part_count;
    draft->size = size_of_entry(parts, part_count);
    size_t most_slices = draft->size / SLICE_SIZE + part_count + 1;
    draft->head = calloc(1, head_size(part_count));
    draft->slices = calloc(most_slices, sizeof *draft->slices);
    draft->tasks = calloc(most_slices, sizeof *draft->tasks);
    if (!draft->head || !draft->slices || !draft->tasks)
        return false;
    draft->head[COUNT_WORD] = part_count;
    for (size_t i = 0, offset = head_size(part_count); i < part_count; i++) {
        draft->head[FIRST_SIZE_WORD + i] = parts[i].size;
        for (size_t done = 0; done < parts[i].size; done += SLICE_SIZE)
            draft->slices[draft->slice_count++] = slice_of(&parts[i], offset, done);
        offset += padded(parts[i].size);
    }
    return true;
}

static void free_draft(struct cache_draft *draft)
{
    if (draft->file >= 0)
        close(draft->file);
    if (draft->folder >= 0)
        close(draft->folder);
    free(draft->head);
    free(draft->slices);
    free(draft->tasks);
    free(draft);
}

struct cache_draft *cache_draft_begin(const struct snapshot *snapshot, const char *kind,
                                      const struct cache_part *parts, size_t part_count,
                                      struct workers *workers)
{
    struct cache_draft *draft = calloc(1, sizeof *draft);
    if (!draft)
        return NULL;
    name_entry(snapshot, kind, draft->name);
    /* A command that was killed leaves its draft, and in a container the next has the same pid. */
    snprintf(draft->draft_name, sizeof draft->draft_name, "%s.%d-%lld", draft->name, (int)getpid(),
             (long long)clock_now());
    draft->workers = workers;
    draft->folder = open_folder(false);
    draft->file =
        draft->folder >= 0 && lay_out(draft, parts, part_count)
            ? openat(draft->folder, draft->draft_name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
            : -1;
    if (draft->file < 0) {
        free_draft(draft);
        return NULL;
    }
    draft->has_failed = ftruncate(draft->file, (off_t)draft->size) != 0;
    for (size_t i = 0; workers && i < draft->slice_count; i++) {
        draft->tasks[i] = (struct task){.run = write_next, .context = draft};
        workers_post(workers, &draft->tasks[i]);
    }
    return draft;
}

void cache_draft_write_rest(struct cache_draft *draft)
{
    while (draft->next_slice < draft->slice_count)
        write_next(draft, 0);
}

static bool publish(struct cache_draft *draft)
{
    cache_draft_write_rest(draft);
    for (size_t i = 0; i < draft->slice_count; i++)
        workers_await(draft->workers, &draft->tasks[i]);
    draft->head[CHECKSUM_WORD] =
        draft->checksum + checksum_of_head(draft->name, draft->head, draft->part_count);
    struct slice head = {(const char *)draft->head, head_size(draft->part_count), 0};
    bool ok = !draft->has_failed && write_slice(draft->file, head) &&
              renameat(draft->folder, draft->draft_name, draft->folder, draft->name) == 0;
    if (!ok)
        unlinkat(draft->folder, draft->draft_name, 0);
    return ok;
}

struct cache_entry *cache_draft_end(struct cache_draft *draft, struct cache_part *parts)
{
    struct cache_entry *entry = publish(draft) ? map_entry(draft->file) : NULL;
    if (entry && !find_parts(entry, parts, draft->part_count)) {
        cache_close(entry);
        entry = NULL;
    }
    free_draft(draft);
    return entry;
}

void cache_save(const struct store *store, const struct snapshot *snapshot, const char *kind,
                const struct cache_part *parts, size_t part_count)
{
    struct cache_draft *draft = cache_make_room(store, size_of_entry(parts, part_count))
                                    ? cache_draft_begin(snapshot, kind, parts, part_count, NULL)
                                    : NULL;
    if (draft) {
        publish(draft);
        free_draft(draft);
    }
}

int cache_scratch_file(uint64_t size)
{
    int folder = open_folder(true);
    if (folder < 0)
        return -1;
    /* Room is looked up first, as a reservation that fails has filled the disk for a moment. */
    struct statfs disk;
    bool has_room = fstatfs(folder, &disk) == 0 && disk.f_type != TMPFS_MAGIC &&
                    disk.f_type != RAMFS_MAGIC &&
                    size <= disk.f_bavail * (uint64_t)disk.f_bsize / 2;
    int file = has_room ? openat(folder, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600) : -1;
    close(folder);
    if (file >= 0 && posix_fallocate(file, 0, (off_t)size) != 0) {
        close(file);
        return -1;
    }
    return file;
}
