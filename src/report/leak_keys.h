/* The line with a few keys of a suspect's dictionary. */
#ifndef HEAPDB_REPORT_LEAK_KEYS_H
#define HEAPDB_REPORT_LEAK_KEYS_H

#include <stdio.h>

#include "analysis/table_keys.h"

/* Prints nothing when there are none. */
void leak_keys_print(FILE *out, const struct table_keys *keys, int indent);

#endif
