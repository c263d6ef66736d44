/* A .gcdump as a recording with one full snapshot. */
#ifndef HEAPDB_FORMATS_GCDUMP_IMPORT_H
#define HEAPDB_FORMATS_GCDUMP_IMPORT_H

#include "store/snapshot.h"

struct gcdump_source {
    const char *path; /* only names it */
    const uint8_t *data;
    size_t size;
    int64_t modified_unix_ns; /* stands in for the time, which dotnet-gcdump does not store */
    const char *label;        /* or NULL */
};

/* Adds all of it or nothing. `snapshot->note` says if the dump was sampled or looks cut off. */
bool gcdump_import(struct store *store, const struct gcdump_source *source,
                   struct snapshot *snapshot, struct error *error);

#endif
