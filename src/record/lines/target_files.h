/* Reading files of a target by names that it gave, which are not trusted. */
#ifndef HEAPDB_RECORD_LINES_TARGET_FILES_H
#define HEAPDB_RECORD_LINES_TARGET_FILES_H

#include <sys/types.h>

#include "record/bundle.h"

enum { MAX_TARGET_FILE_SIZE = 128 << 20 };

/* These stay open, so they serve after the process has ended. Each is -1 if it was not to be had.
 */
struct target_files {
    int root, program;
};

struct target_files target_files_open(pid_t pid);
void target_files_close(struct target_files *files);

/* -1 unless the path leads to a regular file without leaving the target's root. Nothing else is
 * ever opened. */
int target_file_open(const struct target_files *files, const char *path, struct file_part *whole);

struct file_bytes {
    uint8_t *bytes; /* for `free`; NULL after any failure, and above MAX_TARGET_FILE_SIZE */
    size_t size;
};

struct file_bytes file_bytes_read(int file, struct file_part part);
/* Of raw deflate data, which must give exactly `size` bytes. */
struct file_bytes file_bytes_inflate(const uint8_t *packed, size_t packed_size, uint64_t size);

#endif
