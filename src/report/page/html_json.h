/* JSON that is safe inside a script element, and that can be taken back when it is too large.
 *
 * Values that recur, such as names, are "shared": they stand once in a table, and elsewhere as
 * their index in it. Index 0 is null. */
#ifndef HEAPDB_PAGE_HTML_JSON_H
#define HEAPDB_PAGE_HTML_JSON_H

#include <stdio.h>

#include "base/array.h"
#include "base/map.h"

struct json {
    FILE *stream;
    char *buffer;
    size_t buffer_size;
    size_t size;          /* that it will have in the page, with the shared values */
    struct map values;    /* each one ever shared, to its latest index */
    struct id_list table; /* by index - 1: the position in `values` */
    bool has_failed;      /* for want of memory; `json_finish` reports it */
};

struct json_mark {
    long offset;
    size_t size, shared_count;
};

/* Free it also after a failure. */
bool json_begin(struct json *json, struct error *error);
/* Prints an object of the members that were put, and of the table as "shared". */
bool json_finish(struct json *json, FILE *out, struct error *error);
void json_free(struct json *json);

struct json_mark json_mark(struct json *json);
void json_rewind(struct json *json, struct json_mark mark);
/* Takes back what follows the mark if the size is beyond `end`. Says if it stays. */
bool json_keep_within(struct json *json, struct json_mark mark, size_t end);

/* For punctuation, keys and numbers. */
void json_put(struct json *json, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* These write `before` first. NULL and UNMEASURED give null. Very long text is cut. */
void json_text(struct json *json, const char *before, const char *text);
void json_measured(struct json *json, const char *before, int64_t value);
void json_shared_text(struct json *json, const char *before, const char *text);

/* Both give an index and write nothing. `value` is JSON. */
uint32_t json_share(struct json *json, const char *value);
uint32_t json_share_text(struct json *json, const char *text);

/* Catches what is printed for the terminal, for the page to show in the same words. */
struct printout {
    FILE *stream;
    char *text;
    size_t size;
};

bool printout_begin(struct printout *printout, struct error *error);
/* Ends it, and writes its lines as an array of shared texts. */
void json_printout(struct json *json, const char *before, struct printout *printout);

#endif
