/* An entry is one file: a checksum, the number of parts, their sizes, and the parts, each padded to
 * eight bytes. It is renamed into place, so a reader never sees half of one. */
#include "store/cache.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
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
#include "store/internal.h"

#define CACHE_LIMIT ((uint64_t)8 << 30)

enum { CHECKSUM_WORD, COUNT_WORD, FIRST_SIZE_WORD };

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

/* If the parts lie in an `entry`, only one at a time is resident, as few questions need all. */
static uint64_t checksum_of(const char *name, const struct cache_part *parts, size_t part_count,
                            const struct cache_entry *entry)
{
    uint64_t checksum = XXH3_64bits(name, strlen(name));
    for (size_t i = 0; i < part_count; i++) {
        checksum = XXH3_64bits_withSeed(parts[i].data, parts[i].size, checksum);
        cache_release(entry);
    }
    return checksum;
}

static bool find_parts(const struct cache_entry *entry, struct cache_part *parts, size_t part_count)
{
    const uint64_t *words = entry->mapping;
    size_t offset = (FIRST_SIZE_WORD + part_count) * sizeof *words;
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
    if (entry && !(find_parts(entry, parts, part_count) &&
                   ((const uint64_t *)entry->mapping)[CHECKSUM_WORD] ==
                       checksum_of(name, parts, part_count, entry))) {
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

static void put_word(FILE *out, uint64_t word)
{
    fwrite(&word, sizeof word, 1, out);
}

static bool write_entry(int file, const char *name, const struct cache_part *parts,
                        size_t part_count)
{
    int copy = fcntl(file, F_DUPFD_CLOEXEC, 0);
    FILE *out = copy < 0 ? NULL : fdopen(copy, "wb");
    if (!out) {
        if (copy >= 0)
            close(copy);
        return false;
    }
    put_word(out, checksum_of(name, parts, part_count, NULL));
    put_word(out, part_count);
    for (size_t i = 0; i < part_count; i++)
        put_word(out, parts[i].size);
    for (size_t i = 0; i < part_count; i++) {
        if (parts[i].size > 0)
            fwrite(parts[i].data, 1, parts[i].size, out);
        fwrite(&(uint64_t){0}, 1, padded(parts[i].size) - parts[i].size, out);
    }
    bool ok = !ferror(out);
    return fclose(out) == 0 && ok;
}

/* Returns the entry's file, or -1. */
static int save(const struct store *store, const struct snapshot *snapshot, const char *kind,
                const struct cache_part *parts, size_t part_count)
{
    int folder = store->mode == STORE_TEMPORARY ? -1 : open_folder(true);
    if (folder < 0)
        return -1;
    uint64_t size = (FIRST_SIZE_WORD + part_count) * sizeof(uint64_t);
    for (size_t i = 0; i < part_count; i++)
        size += padded(parts[i].size);
    char name[NAME_MAX], draft[NAME_MAX + 16];
    name_entry(snapshot, kind, name);
    snprintf(draft, sizeof draft, "%s.%d", name, (int)getpid());
    int file = make_room(folder, size)
                   ? openat(folder, draft, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)
                   : -1;
    if (file >= 0 && !(write_entry(file, name, parts, part_count) &&
                       renameat(folder, draft, folder, name) == 0)) {
        unlinkat(folder, draft, 0);
        close(file);
        file = -1;
    }
    close(folder);
    return file;
}

void cache_save(const struct store *store, const struct snapshot *snapshot, const char *kind,
                const struct cache_part *parts, size_t part_count)
{
    int file = save(store, snapshot, kind, parts, part_count);
    if (file >= 0)
        close(file);
}

struct cache_entry *cache_save_and_map(const struct store *store, const struct snapshot *snapshot,
                                       const char *kind, struct cache_part *parts,
                                       size_t part_count)
{
    int file = save(store, snapshot, kind, parts, part_count);
    if (file < 0)
        return NULL;
    struct cache_entry *entry = map_entry(file);
    close(file);
    if (entry && !find_parts(entry, parts, part_count)) {
        cache_close(entry);
        return NULL;
    }
    return entry;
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
