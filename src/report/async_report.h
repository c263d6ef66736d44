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

/* "Shop.Checkout.Place (await 2)" */
struct label async_step_text(const struct async_step *step);
/* "Task.WhenAny of Task.Delay, Task<bool>"; empty when it is not known. */
struct label async_awaited_text(const struct async_stack *stack);

enum { ASYNC_MAX_GAPS = 2 };
/* What the snapshot cannot tell, once its stacks are found. Returns the number of remarks. */
size_t async_gaps(const struct heap *heap, const char *gaps[ASYNC_MAX_GAPS]);

/* "793 timers → lambda in Shop.Session..ctor", and the stack of calls that pile up. */
void leak_calls_print(FILE *out, const struct leak_calls *calls, int indent);

#endif
