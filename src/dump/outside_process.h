/* A live process as a source of memory. What is read of it is kept, up to a few megabytes, until
 * `outside_process_forget`. */
#ifndef HEAPDB_DUMP_OUTSIDE_PROCESS_H
#define HEAPDB_DUMP_OUTSIDE_PROCESS_H

#include "dump/traced.h"

struct outside_process {
    struct dump_process process;
    /* While it is set, reading fails as soon as the threads run again, or we are asked to stop. */
    const struct traced *traced;

    pid_t pid;
    int maps; /* stays with the program that the process ran when this was opened */
    char name[32];
    char *first_listing, *listing; /* the mappings' paths lie in these; the first lasts */
    struct dump_mapping *mappings;
    size_t mapping_capacity;
    struct kept_pages *pages;
};

/* With its mappings, and no threads. It stays where it is; close it after a failure too. */
bool outside_process_open(struct outside_process *outside, pid_t pid, struct error *error);
void outside_process_close(struct outside_process *outside);

void outside_process_forget(struct outside_process *outside);
bool outside_process_list_mappings(struct outside_process *outside, struct error *error);

/* Fails once the process has ended, or runs another program. */
bool outside_process_check(const struct outside_process *outside, struct error *error);
/* Fails only if that has cost a read. */
bool outside_process_check_reads(const struct outside_process *outside, struct error *error);

#endif
