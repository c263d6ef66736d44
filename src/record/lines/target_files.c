#include "record/lines/target_files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>
#define ZLIB_CONST
#include <zlib.h>

#include "base/proc_files.h"

struct target_files target_files_open(pid_t pid)
{
    return (struct target_files){.root = open(proc_path(pid, "root").text, O_PATH | O_CLOEXEC),
                                 .program = open(proc_path(pid, "exe").text, O_RDONLY | O_CLOEXEC)};
}

void target_files_close(struct target_files *files)
{
    if (files->root >= 0)
        close(files->root);
    if (files->program >= 0)
        close(files->program);
    *files = (struct target_files){-1, -1};
}

static int find_without_links(int root, const char *path)
{
    char names[PATH_MAX], *rest = NULL;
    snprintf(names, sizeof names, "%s", path);
    int at = fcntl(root, F_DUPFD_CLOEXEC, 0);
    for (char *name = strtok_r(names, "/", &rest); name && at >= 0;
         name = strtok_r(NULL, "/", &rest)) {
        int next = strcmp(name, "..") == 0 ? -1 : openat(at, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
        close(at);
        at = next;
    }
    return at;
}

static int find(int root, const char *path)
{
    struct open_how how = {.flags = O_PATH | O_CLOEXEC,
                           .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
    int found = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    /* Before Linux 5.6, under some seccomp filters, and beside a rename. */
    return found < 0 && (errno == ENOSYS || errno == EPERM || errno == EAGAIN)
               ? find_without_links(root, path)
               : found;
}

int target_file_open(const struct target_files *files, const char *path, struct file_part *whole)
{
    int found = files->root < 0 ? -1 : find(files->root, path), file = -1;
    if (found < 0)
        return -1;
    struct stat status;
    if (fstat(found, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0) {
        char own_name[32];
        snprintf(own_name, sizeof own_name, "/proc/self/fd/%d", found);
        file = open(own_name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
        *whole = (struct file_part){.size = (uint64_t)status.st_size};
    }
    close(found);
    return file;
}

static struct file_bytes make_room(uint64_t size)
{
    uint8_t *bytes = size && size <= MAX_TARGET_FILE_SIZE ? malloc(size) : NULL;
    return (struct file_bytes){bytes, bytes ? size : 0};
}

static struct file_bytes keep_if(bool is_whole, struct file_bytes content)
{
    if (is_whole)
        return content;
    free(content.bytes);
    return (struct file_bytes){0};
}

/* Not mapped: the target could cut the file short, and a read would then kill us. */
struct file_bytes file_bytes_read(int file, struct file_part part)
{
    struct file_bytes content = make_room(part.size);
    size_t done = 0;
    while (done < content.size) {
        ssize_t more =
            pread(file, content.bytes + done, content.size - done, (off_t)(part.offset + done));
        if (more <= 0)
            break;
        done += (size_t)more;
    }
    return keep_if(done == content.size, content);
}

struct file_bytes file_bytes_inflate(const uint8_t *packed, size_t packed_size, uint64_t size)
{
    struct file_bytes content = make_room(size);
    z_stream stream = {.next_in = packed,
                       .avail_in = (uInt)packed_size,
                       .next_out = content.bytes,
                       .avail_out = (uInt)content.size};
    if (!content.bytes || inflateInit2(&stream, -MAX_WBITS) != Z_OK)
        return keep_if(false, content);
    bool is_whole = inflate(&stream, Z_FINISH) == Z_STREAM_END && stream.avail_out == 0;
    inflateEnd(&stream);
    return keep_if(is_whole, content);
}
