/* What a snapshot knows of a class that its name does not say, for showing it to people. */
#ifndef HEAPDB_ANALYSIS_CLASS_TRAITS_H
#define HEAPDB_ANALYSIS_CLASS_TRAITS_H

#include "analysis/heap.h"

enum state_machine { MACHINE_UNKNOWN, MACHINE_ASYNC, MACHINE_ITERATOR };

struct class_traits {
    enum class_kind kind;
    enum state_machine machine; /* which it is, if its name is that of one */
    bool has_namesake;          /* another class differs from it only in namespaces */
};

struct class_traits class_traits_of(const struct heap *heap, uint32_t class_id);

/* Microsoft.Extensions.DependencyInjection keeps a singleton in the plan for making it, or in the
 * service's registration. The first says if a class is one of those. */
bool class_keeps_singletons(const char *class);
bool object_is_singleton(const struct heap *heap, uint32_t holder_id, int32_t slot, uint32_t id);

/* A bit for each class that has a namesake. The caller frees it. NULL on failure. */
uint64_t *class_find_namesakes(const struct class_catalog *catalog, struct error *error);

#endif
