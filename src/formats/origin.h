/* Which process a recording is of, and when, as exported files tell it. */
#ifndef HEAPDB_FORMATS_ORIGIN_H
#define HEAPDB_FORMATS_ORIGIN_H

#include "store/store.h"

struct origin {
    int64_t pid;             /* 0 when unknown */
    int64_t started_unix_ns; /* to the millisecond */
    char command_line[256];  /* empty when unknown */
};

bool origin_load(struct store *store, int64_t recording_id, struct origin *origin,
                 struct error *error);

#endif
