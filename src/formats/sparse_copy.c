#include "formats/sparse_copy.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "record/scratch.h"

enum {
    BLOCK_SIZE = 4096,
    /* Other programs are left this share of the free space, up to the size below. */
    SHARE_TO_LEAVE = 10,
    MOST_TO_LEAVE = 1 << 30,
};

static bool fail(const struct sparse_copy *copy, int cause, struct error *error)
{
    if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        return error_set(error,
                         "%s has no room for the contents of %s; free some, or set TMPDIR to "
                         "another folder",
                         copy->folder, copy->name);
    return error_set(error,
                     "cannot copy the contents of %s to %s: %s; set TMPDIR to another folder",
                     copy->name, copy->folder, strerror(cause));
}

/* UINT64_MAX where the file system does not tell. */
static uint64_t free_space(int file)
{
    struct statvfs disk;
    return fstatvfs(file, &disk) == 0 && disk.f_blocks ? disk.f_bavail * disk.f_frsize : UINT64_MAX;
}

bool sparse_copy_open(const char *name, struct sparse_copy *copy, struct error *error)
{
    *copy = (struct sparse_copy){.name = name, .folder = scratch_temporary_folder()};
    if (!scratch_open_file(copy->folder, &copy->file, error))
        return error_set(
            error, "no folder takes a copy of %s; set TMPDIR to one that you can write to", name);
    copy->room_to_leave = MIN(free_space(copy->file) / SHARE_TO_LEAVE, MOST_TO_LEAVE);
    return true;
}

static bool starts_with_zeros(const uint8_t *data, size_t size)
{
    static const uint8_t zeros[BLOCK_SIZE];
    return memcmp(data, zeros, MIN(size, BLOCK_SIZE)) == 0;
}

static bool write_at(const struct sparse_copy *copy, const uint8_t *data, size_t size,
                     uint64_t offset, struct error *error)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = pwrite(copy->file, data + done, size - done, (off_t)(offset + done));
        if (written <= 0)
            return fail(copy, written ? errno : ENOSPC, error);
        done += (size_t)written;
    }
    return true;
}

bool sparse_copy_append(struct sparse_copy *copy, const uint8_t *data, size_t size,
                        struct error *error)
{
    if (free_space(copy->file) < copy->room_to_leave + size)
        return fail(copy, ENOSPC, error);
    for (size_t start = 0, end = 0; start < size; start = end) {
        bool is_hole = starts_with_zeros(data + start, size - start);
        do
            end = MIN(end + BLOCK_SIZE, size);
        while (end < size && starts_with_zeros(data + end, size - end) == is_hole);
        if (!is_hole && !write_at(copy, data + start, end - start, copy->size + start, error))
            return false;
    }
    copy->size += size;
    return true;
}

bool sparse_copy_finish(const struct sparse_copy *copy, struct error *error)
{
    return ftruncate(copy->file, (off_t)copy->size) == 0 || fail(copy, errno, error);
}
