/* A full snapshot as a .gcdump, for Visual Studio, PerfView and dotnet-gcdump. */
#ifndef HEAPDB_FORMATS_GCDUMP_EXPORT_H
#define HEAPDB_FORMATS_GCDUMP_EXPORT_H

#include <stdio.h>

#include "store/snapshot.h"

/* The caller checks `out` for write errors. */
bool gcdump_export(struct store *store, const struct snapshot *snapshot, FILE *out,
                   struct error *error);

#endif
