/* Pending async calls, and the code that a leak's objects will run. */
#ifndef HEAPDB_REPORT_ASYNC_REPORT_H
#define HEAPDB_REPORT_ASYNC_REPORT_H

#include "analysis/leaks.h"
#include "report/table.h"

struct async_options {
    enum table_format format;
    size_t top;
};

/* Needs HEAP_ALL. */
bool async_print(FILE *out, const struct heap *heap, const struct async_options *options,
                 struct error *error);

/* "793 timers → lambda in Shop.Session..ctor", and the stack of calls that pile up. */
void leak_calls_print(FILE *out, const struct leak_calls *calls, int indent);

#endif
