/* Where a class keeps its references, and what they are called. Not while the world is stopped. */
#ifndef HEAPDB_AGENT_MONO_FIELDS_H
#define HEAPDB_AGENT_MONO_FIELDS_H

#include <mono/metadata/object.h>

#include "agent/message.h"
#include "base/bounded_text.h"

enum { FIELD_PATH_CAPACITY = 4096 };

struct field_visitor {
    void (*visit)(void *context, uint64_t offset, const char *path);
    void *context;
    struct text path; /* what each name starts with */
};

/* Visits the field that lies at `offset` if it is a reference, or each reference in a struct. */
void fields_visit(struct field_visitor *visitor, MonoClassField *field, uint64_t offset);

/* The same for all that lie in the class's block of statics. */
void fields_visit_statics(struct field_visitor *visitor, MonoClass *klass);

/* See `struct class_describer`. */
void fields_describe_layout(MonoClass *klass, struct message *layout);

#endif
