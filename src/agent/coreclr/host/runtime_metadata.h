/* A module's metadata as the runtime's API gives it. Asking for it converts the module's metadata
 * for good to a larger and slower form, so it is only for what no image tells. */
#ifndef HEAPDB_CORECLR_RUNTIME_METADATA_H
#define HEAPDB_CORECLR_RUNTIME_METADATA_H

#include "agent/coreclr/host/com.h"
#include "clr/metadata.h"

struct runtime_metadata {
    struct metadata metadata;
    struct com_object *import; /* an IMetaDataImport; NULL unless it is open */
};

bool runtime_metadata_open(struct runtime_metadata *source, struct com_object *info,
                           uintptr_t module);
/* It need not be open. */
void runtime_metadata_close(struct runtime_metadata *source);

#endif
