#include "base/proc_files.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/array.h"

struct proc_path proc_path(pid_t pid, const char *name)
{
    struct proc_path path;
    snprintf(path.text, sizeof path.text, "/proc/%d/%s", pid, name);
    return path;
}

static void close_keeping_errno(int fd)
{
    int cause = errno;
    close(fd);
    errno = cause;
}

char *proc_read(const char *path, size_t *size)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    char *text = NULL;
    size_t filled = 0, capacity = 0;
    ssize_t got;
    struct error ignored;
    do {
        got = array_reserve(&text, &capacity, filled + 4096, &ignored)
                  ? read(fd, text + filled, capacity - filled - 1)
                  : -1;
        filled += got > 0 ? (size_t)got : 0;
    } while (got > 0);
    if (got < 0) {
        free(text);
        text = NULL;
    }
    close_keeping_errno(fd);
    if (size)
        *size = filled;
    return text;
}

const char *proc_field(const char *text, const char *key)
{
    size_t size = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n'), line += line != NULL)
        if (strncmp(line, key, size) == 0)
            return line + size;
    return NULL;
}

int64_t proc_number(const char *text, const char *key)
{
    const char *field = proc_field(text, key);
    if (!field)
        return -1;
    char *end;
    int64_t number = strtoll(field, &end, 10);
    return end == field ? -1 : number;
}

int64_t proc_file_number(const char *path, const char *key)
{
    char *text = proc_read(path, NULL);
    int64_t number = proc_number(text, key);
    free(text);
    return number;
}

bool proc_shares_namespace(pid_t pid, const char *kind)
{
    char own_path[32];
    struct stat own, other;
    snprintf(own_path, sizeof own_path, "/proc/self/%s", kind);
    return stat(own_path, &own) != 0 || stat(proc_path(pid, kind).text, &other) != 0 ||
           own.st_ino == other.st_ino;
}

int proc_open_as_seen_by(pid_t pid, const char *path, int flags)
{
    bool is_absolute = path[0] == '/';
    int base = open(proc_path(pid, is_absolute ? "root" : "cwd").text, O_PATH | O_CLOEXEC);
    if (base < 0)
        return -1;
    struct open_how how = {.flags = (unsigned)(flags | O_CLOEXEC),
                           .resolve = is_absolute ? RESOLVE_IN_ROOT : RESOLVE_NO_MAGICLINKS};
    int fd = (int)syscall(SYS_openat2, base, path, &how, sizeof how);
    /* Before Linux 5.6, and under some seccomp filters. */
    if (fd < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN))
        fd = openat(base, path + strspn(path, "/"), flags | O_CLOEXEC | O_NOFOLLOW);
    close_keeping_errno(base);
    return fd;
}
