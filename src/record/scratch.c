#include "record/scratch.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

bool scratch_fail(const char *folder, int cause, struct error *error)
{
    if (cause == ENOSPC || cause == EDQUOT || cause == EFBIG)
        return error_set(error, "the disk is full under %s; free some space or use -o", folder);
    return error_set(error, "cannot write in %s: %s; choose another folder with -o", folder,
                     strerror(cause));
}

const char *scratch_temporary_folder(void)
{
    /* SQLite's order, in which /var/tmp comes before /tmp, as that is often memory. */
    const char *folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp"};
    for (size_t i = 0; i < sizeof folders / sizeof *folders; i++)
        if (folders[i] && access(folders[i], W_OK | X_OK) == 0)
            return folders[i];
    return ".";
}

bool scratch_open_file(const char *folder, int *fd, struct error *error)
{
    *fd = open(folder, O_TMPFILE | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    if (*fd >= 0)
        return true;
    /* Not every file system has nameless files. */
    char path[PATH_MAX];
    if ((size_t)snprintf(path, sizeof path, "%s/.heapdb-XXXXXX", folder) >= sizeof path)
        return scratch_fail(folder, ENAMETOOLONG, error);
    *fd = mkostemp(path, O_CLOEXEC);
    if (*fd < 0)
        return scratch_fail(folder, errno, error);
    unlink(path);
    return true;
}

bool scratch_allocate(struct scratch *scratch, size_t size, struct scratch_block *block,
                      struct error *error)
{
    bool is_memory = size <= scratch->memory_left;
    int fd = -1;
    if (!is_memory) {
        if (!scratch_open_file(scratch->folder, &fd, error))
            return false;
        /* Without this, a full disk would be a SIGBUS later. */
        int cause = posix_fallocate(fd, 0, (off_t)size);
        if (cause) {
            close(fd);
            return scratch_fail(scratch->folder, cause, error);
        }
    }
    void *data = mmap(NULL, size, PROT_READ | PROT_WRITE,
                      is_memory ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, fd, 0);
    if (!is_memory)
        close(fd);
    if (data == MAP_FAILED)
        return error_no_memory(error);
    if (is_memory)
        scratch->memory_left -= size;
    *block = (struct scratch_block){.data = data, .size = size, .is_memory = is_memory};
    return true;
}

void scratch_free(struct scratch *scratch, struct scratch_block *block)
{
    if (block->data)
        munmap(block->data, block->size);
    if (block->is_memory)
        scratch->memory_left += block->size;
    *block = (struct scratch_block){0};
}
