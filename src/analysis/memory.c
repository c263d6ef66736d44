#include "analysis/memory.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/console.h"
#include "base/units.h"
#include "store/cache.h"

enum { HUGE_PAGE_SIZE = 2 << 20, SMALLEST_MAPPING = 1 << 20 };

/* Lies before each array from `memory_large`. */
struct header {
    size_t mapped_size; /* 0 if it comes from calloc */
    bool is_in_file;
    char rest_of_cache_line[64 - sizeof(size_t) - sizeof(bool)];
};

static atomic_bool uses_files;

static uint64_t least(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

static uint64_t rlimit_room(struct rlimit limit, const char *status_key)
{
    int64_t used = memory_status(getpid(), status_key);
    return limit.rlim_cur - least(limit.rlim_cur, used > 0 ? (uint64_t)used : 0);
}

uint64_t memory_available(const struct memory_group *group)
{
    struct rlimit space = {.rlim_cur = RLIM_INFINITY}, data = space;
    getrlimit(RLIMIT_AS, &space);
    getrlimit(RLIMIT_DATA, &data);
    int64_t room = memory_room(group);
    return least(room < 0 ? INT64_MAX : (uint64_t)room,
                 least(rlimit_room(space, "VmSize:"), rlimit_room(data, "VmData:")));
}

bool memory_require(uint64_t bytes, uint64_t object_count, struct error *error)
{
    struct memory_group group;
    memory_group_of(getpid(), &group);
    uint64_t available = memory_available(&group);
    if (bytes <= available)
        return true;
    return error_set(error,
                     "analysing %s objects needs %s of memory, and only %s is available; "
                     "raise the limit or copy the file to a larger machine",
                     units_count((int64_t)object_count).text, units_size((int64_t)bytes).text,
                     units_size((int64_t)available).text);
}

void *memory_array(size_t count, size_t item_size)
{
    char *array = calloc(count ? count : 1, item_size);
    size_t size = count * item_size;
    if (array && size >= 4 * (size_t)HUGE_PAGE_SIZE) {
        size_t lead = HUGE_PAGE_SIZE - (uintptr_t)array % HUGE_PAGE_SIZE;
        madvise(array + lead, (size - lead) / HUGE_PAGE_SIZE * HUGE_PAGE_SIZE, MADV_HUGEPAGE);
    }
    return array;
}

static bool fits_in_files(uint64_t bytes)
{
    struct rlimit space = {.rlim_cur = RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &space);
    int file = bytes <= rlimit_room(space, "VmSize:") ? cache_scratch_file(bytes) : -1;
    if (file >= 0)
        close(file);
    return file >= 0;
}

bool memory_plan(uint64_t bytes, uint64_t object_count, struct error *error)
{
    struct error refusal;
    if (bytes < SMALLEST_MAPPING || memory_require(bytes, object_count, &refusal))
        return true;
    if (!fits_in_files(bytes)) {
        *error = refusal;
        return false;
    }
    if (!atomic_exchange(&uses_files, true))
        console_warn("analysing %s objects needs %s of memory, more than is available; "
                     "working in files in the cache's folder, which is slower",
                     units_count((int64_t)object_count).text, units_size((int64_t)bytes).text);
    return true;
}

static void *map_zeroes(size_t size)
{
    int file = uses_files ? cache_scratch_file(size) : -1;
    if (uses_files && file < 0)
        return NULL;
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE,
                         file >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, file, 0);
    if (file >= 0)
        close(file);
    else if (mapping != MAP_FAILED && size >= 4 * (size_t)HUGE_PAGE_SIZE)
        madvise(mapping, size, MADV_HUGEPAGE);
    return mapping == MAP_FAILED ? NULL : mapping;
}

void *memory_large(size_t count, size_t item_size)
{
    size_t size = sizeof(struct header) + count * item_size;
    bool is_mapped = size >= SMALLEST_MAPPING;
    struct header *header = is_mapped ? map_zeroes(size) : calloc(1, size);
    if (!header)
        return NULL;
    header->mapped_size = is_mapped ? size : 0;
    header->is_in_file = is_mapped && uses_files;
    return header + 1;
}

static bool write_whole(int file, const void *bytes, size_t size)
{
    for (const char *at = bytes, *end = at + size; at < end;) {
        ssize_t count = write(file, at, (size_t)(end - at));
        if (count <= 0)
            return false;
        at += count;
    }
    return true;
}

/* NULL on failure. It writes nothing through the mapping: on a full disk that copies on write, that
 * would end the process with SIGBUS. */
static struct header *copy_to_file(const struct header *header)
{
    size_t size = header->mapped_size;
    int file = cache_scratch_file(size);
    if (file < 0)
        return NULL;
    const struct header moved = {.mapped_size = size, .is_in_file = true};
    bool is_written = write_whole(file, &moved, sizeof moved) &&
                      write_whole(file, header + 1, size - sizeof moved);
    void *copy =
        is_written ? mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0) : MAP_FAILED;
    close(file);
    return copy == MAP_FAILED ? NULL : copy;
}

void *memory_set_aside(void *array)
{
    struct header *header = array ? (struct header *)array - 1 : NULL;
    if (!header || header->mapped_size < HUGE_PAGE_SIZE)
        return array;
    if (header->is_in_file) {
        madvise(header, header->mapped_size, MADV_DONTNEED);
        return array;
    }
    struct header *copy = copy_to_file(header);
    if (!copy)
        return array;
    memory_large_free(array);
    return copy + 1;
}

void memory_large_free(void *array)
{
    if (!array)
        return;
    struct header *header = (struct header *)array - 1;
    if (header->mapped_size)
        munmap(header, header->mapped_size);
    else
        free(header);
}

void memory_large_shorten(void *array, size_t size)
{
    if (!array)
        return;
    struct header *header = (struct header *)array - 1;
    size_t page_size = (size_t)sysconf(_SC_PAGESIZE);
    size_t kept = (sizeof *header + size + page_size - 1) / page_size * page_size;
    if (kept < header->mapped_size &&
        munmap((char *)header + kept, header->mapped_size - kept) == 0)
        header->mapped_size = kept;
}
