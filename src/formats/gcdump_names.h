/* Between the names in a .gcdump and ours. */
#ifndef HEAPDB_FORMATS_GCDUMP_NAMES_H
#define HEAPDB_FORMATS_GCDUMP_NAMES_H

#include <stdbool.h>

#include "wire/heap.h"

#define GCDUMP_STATIC_PREFIX "static var "

/* A type's name without its size band, spelled as SOS spells it as far as the dump allows. The
 * caller frees it; NULL without memory. */
char *gcdump_class_name(const char *type_name);
/* The file name in a module's Unix or Windows path; NULL when there is none. */
const char *gcdump_module_name(const char *path);

/* False when the bracketed name is not that of a kind of roots. */
bool gcdump_group_kind(const char *group, enum root_kind *kind);
const char *gcdump_group_name(enum root_kind kind);

#endif
