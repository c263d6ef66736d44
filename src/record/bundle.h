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

#endif
