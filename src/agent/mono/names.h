/* Mono's classes, spelled as SOS and ClrMD spell them. Not while the world is stopped. */
#ifndef HEAPDB_AGENT_MONO_NAMES_H
#define HEAPDB_AGENT_MONO_NAMES_H

#include <mono/metadata/object.h>

#include "agent/naming.h"

/* Returns a number that differs between copies of an assembly that has no file; else 0. */
uint64_t names_add_type(struct text *text, MonoType *type);
void names_add_class(struct text *text, MonoClass *klass);
void names_add_module(struct text *text, MonoImage *image);

/* A class is known by its vtable, of which it has one in each domain. */
void names_describe(MonoVTable *vtable, struct class_description *description);

#endif
