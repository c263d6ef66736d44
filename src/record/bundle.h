/* A single-file app: an executable with the program's files appended, and a header that lists them.
 */
#ifndef HEAPDB_RECORD_BUNDLE_H
#define HEAPDB_RECORD_BUNDLE_H

#include <stdbool.h>
#include <stdint.h>

struct file_part {
    uint64_t offset, size;
};

/* Where its runtimeconfig.json lies. False for any other executable. */
bool bundle_find_config(int executable, struct file_part *config);

struct bundled_file {
    struct file_part part;
    uint64_t inflated_size; /* 0 unless it is stored deflated */
};

/* `name` is its path within the app. False too for an executable of -1. */
bool bundle_find_file(int executable, const char *name, struct bundled_file *file);

#endif
