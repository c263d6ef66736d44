/* What a digest (agent/digest.h) needs to know of CoreCLR's types. */
#ifndef HEAPDB_CORECLR_TYPE_DIGEST_H
#define HEAPDB_CORECLR_TYPE_DIGEST_H

#include "agent/digest.h"

/* Its context is the source of types. */
digest_describer type_describe_for_digest;

#endif
