/* The man page, made from the commands' descriptions. */
#ifndef HEAPDB_CLI_MANUAL_H
#define HEAPDB_CLI_MANUAL_H

#include <stdio.h>

void manual_print(FILE *out);

#endif
