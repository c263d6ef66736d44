/* Any bytes as the inside of a JSON string. */
#ifndef HEAPDB_REPORT_JSON_ESCAPE_H
#define HEAPDB_REPORT_JSON_ESCAPE_H

#include <stdio.h>

enum json_place {
    JSON_ALONE,
    JSON_IN_SCRIPT, /* of an HTML page, where a "<" could end the element */
};

/* Returns the size of the escaped text; without `out`, it is only measured. A byte that is not
 * valid UTF-8 becomes the four characters \xNN. */
size_t json_escape(FILE *out, const char *text, size_t size, enum json_place place);

#endif
