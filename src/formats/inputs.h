/* Finding the files that can be read in whatever a user names: a file, a pipe or an archive. */
#ifndef HEAPDB_FORMATS_INPUTS_H
#define HEAPDB_FORMATS_INPUTS_H

#include "formats/kinds.h"
#include "store/store.h"

struct input {
    enum file_kind kind;
    /* An operand that gives this file: the path, or PATH@ENTRY for one of several in an archive. */
    char *name;
    char *entry;             /* its name in the archive, or NULL */
    int file;                /* a regular file, or -1 if there is a `recording` */
    struct store *recording; /* one that is read where it lies */
    int64_t modified_unix_ns;
};

struct inputs {
    struct input *items; /* in the order of their names */
    size_t count, capacity;
};

/* "-" is stdin. A pipe can be named again, and gives the same. On success there is at least one; on
 * failure there is nothing to close. */
bool inputs_find(const char *path, struct inputs *inputs, struct error *error);
/* Closes the others. */
void inputs_keep_one(struct inputs *inputs, size_t index);
/* Takes a zeroed one. */
void inputs_close(struct inputs *inputs);

/* Where an operand's path ends, which is at its end or at an @. */
size_t input_path_length(const char *operand);
/* Whether the operand leads into this file. "-" is stdin. */
bool input_is_file(const char *operand, const char *path);

#endif
