#include "dump/sysroot.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { LARGEST_PAGE = 64 << 10, MAX_FOLDERS_DROPPED = 16 };

bool sysroot_check(const char *sysroot, struct error *error)
{
    int folder = open(sysroot ? sysroot : "/", O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (folder < 0)
        return error_set(error,
                         "cannot use %s as the sysroot: %s; give the folder that holds the "
                         "process's files",
                         sysroot ? sysroot : "/", strerror(errno));
    close(folder);
    return true;
}

/* Before Linux 5.6, and under some seccomp filters: a link that leads out is then not followed. */
static int open_by_real_path(const char *sysroot, const char *path, int flags)
{
    char root[PATH_MAX], joined[2 * PATH_MAX], real[PATH_MAX];
    if (!realpath(sysroot, root))
        return -1;
    snprintf(joined, sizeof joined, "%s/%s", root, path);
    size_t size = strcmp(root, "/") == 0 ? 0 : strlen(root);
    bool is_inside = realpath(joined, real) && strncmp(real, root, size) == 0 && real[size] == '/';
    return is_inside ? open(real, flags | O_CLOEXEC | O_NOFOLLOW) : -1;
}

static int open_inside(const char *sysroot, const char *path, int flags)
{
    int root = open(sysroot, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (root < 0)
        return -1;
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int file = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    if (file < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        file = open_by_real_path(sysroot, path, flags);
    close(root);
    return file;
}

static size_t regular_size(int file)
{
    struct stat status;
    return file >= 0 && fstat(file, &status) == 0 && S_ISREG(status.st_mode)
               ? (size_t)status.st_size
               : 0;
}

static struct sysroot_file map_padded(int file, size_t size)
{
    size_t padded_size = (size + LARGEST_PAGE - 1) / LARGEST_PAGE * LARGEST_PAGE;
    void *bytes = mmap(NULL, padded_size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (bytes == MAP_FAILED)
        return (struct sysroot_file){0};
    struct sysroot_file mapped = {bytes, size, padded_size};
    if (mmap(bytes, size, PROT_READ, MAP_PRIVATE | MAP_FIXED, file, 0) == MAP_FAILED)
        sysroot_unmap(&mapped);
    return mapped;
}

static struct sysroot_file map_regular(const char *sysroot, const char *path)
{
    /* Merely opening a device can set it going, so the first look is one that opens nothing. */
    int place = open_inside(sysroot, path, O_PATH);
    int file = regular_size(place) ? open_inside(sysroot, path, O_RDONLY | O_NONBLOCK) : -1;
    size_t size = regular_size(file);
    struct sysroot_file mapped = size ? map_padded(file, size) : (struct sysroot_file){0};
    if (place >= 0)
        close(place);
    if (file >= 0)
        close(file);
    return mapped;
}

struct sysroot_file sysroot_map(const char *sysroot, const char *path)
{
    struct sysroot_file file = {0};
    for (int dropped = 0; !file.bytes && path && path[0] == '/'; dropped++) {
        file = map_regular(sysroot ? sysroot : "/", path);
        path = sysroot && dropped < MAX_FOLDERS_DROPPED ? strchr(path + 1, '/') : NULL;
    }
    return file;
}

void sysroot_unmap(struct sysroot_file *file)
{
    if (file->bytes)
        munmap((void *)file->bytes, file->padded_size);
    *file = (struct sysroot_file){0};
}
