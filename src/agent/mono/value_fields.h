/* Where a class keeps its primitives, and what they are called. Not while the world is stopped. */
#ifndef HEAPDB_AGENT_MONO_VALUE_FIELDS_H
#define HEAPDB_AGENT_MONO_VALUE_FIELDS_H

#include <mono/metadata/object.h>

#include "agent/message.h"

/* See `struct class_describer`. */
void value_fields_describe(MonoClass *klass, struct message *layout);

#endif
