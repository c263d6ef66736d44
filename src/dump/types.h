/* The classes of a process that stands still, from the runtime's private structures. They get the
 * agent's own names and layouts, through agent/coreclr/types/. */
#ifndef HEAPDB_DUMP_TYPES_H
#define HEAPDB_DUMP_TYPES_H

#include "agent/coreclr/types/struct_index.h"
#include "base/error.h"
#include "wire/heap.h"

struct dump_runtime;
struct dump_types;

/* It reads nothing yet, and fails only for lack of memory. What it reads later it remembers, so a
 * process that has run since needs a new one. `runtime` outlives it. */
bool dump_types_open(const struct dump_runtime *runtime, struct dump_types **types,
                     struct error *error);
/* Takes NULL. */
void dump_types_close(struct dump_types *types);

/* NULL unless the word is a class, which that of the GC's free space is not. Else a copy, for
 * object.h, that lasts as long as `types`: all references in the description before it lie inside
 * an object of any length. It needs no module and no metadata. */
const struct method_table *dump_types_prove(struct dump_types *types, uintptr_t class);

/* For `type_describe` and the rest of agent/coreclr/types/. */
struct type_source *dump_types_source(struct dump_types *types);

/* `is_programs_own` is as `static_search_add` says. */
typedef void dump_class_visitor(void *context, uintptr_t class, bool is_programs_own);

/* Goes through all loaded classes, once: it lists their statics and fills the index of structs,
 * with those without references too if `wants_values`. Only layouts, values and roots need it.
 * `visit` may be NULL, and may use the `types` of the index. */
void dump_types_load(struct dump_types *types, bool wants_values, dump_class_visitor *visit,
                     void *context);

/* For `field_names_describe` and the like. */
const struct struct_index *dump_types_structs(const struct dump_types *types);

typedef void dump_static_visitor(void *context, enum root_kind kind, uintptr_t object,
                                 const char *name);

/* After `dump_types_load`, while the process stands still: what the statics hold, and the thread
 * statics of the runtime's threads. `object` is not 0, and is not checked. */
void dump_types_visit_statics(struct dump_types *types, dump_static_visitor *visit, void *context);

/* For a live process. Lists its modules, and tells whether all that was read so far was whole, and
 * cannot be unloaded. If so, `types` still serves after the process has run, given the next call.
 */
bool dump_types_are_lasting(struct dump_types *types);
/* While it stands still: takes in its new modules, and what it would free once it runs again. */
void dump_types_refresh(struct dump_types *types);
/* After that: whether it stopped at a moment when some emitted classes have no names. */
bool dump_types_are_half_emitted(struct dump_types *types);

/* What was missing in all that was asked so far, for the snapshot's note; or NULL. */
const char *dump_types_note(struct dump_types *types);

#endif
