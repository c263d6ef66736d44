/* The recorder's side of a snapshot's memory by part. */
#ifndef HEAPDB_RECORD_MEMORY_INTAKE_H
#define HEAPDB_RECORD_MEMORY_INTAKE_H

#include "base/memory_limit.h"
#include "store/process_memory.h"
#include "wire/decoder.h"

/* The payload of WIRE_MEMORY. It leaves alone what a walk of malloc's heap has told. */
bool memory_intake_accept(struct process_memory *memory, struct decoder *decoder,
                          struct error *error);

/* Counts the dynamic methods, given the id of WIRE_RESOLVER_CLASS or 0. */
void memory_intake_add_resolvers(struct process_memory *memory, uint32_t class_id,
                                 const struct class_stat *stats, size_t stat_count);

/* Adds what the process's control group is charged now. */
void memory_intake_add_container(struct process_memory *memory, const struct memory_group *group);

#endif
