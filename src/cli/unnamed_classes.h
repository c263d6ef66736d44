/* dotnet-gcdump writes "UNKNOWN 0x..." for each class whose name it missed. */
#ifndef HEAPDB_CLI_UNNAMED_CLASSES_H
#define HEAPDB_CLI_UNNAMED_CLASSES_H

#include "store/store.h"

/* Warns if most classes of an imported snapshot are such. Damage is left to whoever reads on. */
void warn_of_unnamed_classes(struct store *store);

#endif
