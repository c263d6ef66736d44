/* Whether we may trace a process, and if not, which right is missing. */
#ifndef HEAPDB_DUMP_TRACED_RIGHTS_H
#define HEAPDB_DUMP_TRACED_RIGHTS_H

#include "record/process.h"

/* Disturbs nothing. */
bool traced_check_rights(const struct process *process, struct error *error);

/* What the kernel goes by, as far as it shows. */
struct trace_rights {
    bool has_capability; /* we have CAP_SYS_PTRACE */
    bool is_other_user, is_other_group, has_more_capabilities, is_undumpable;
    int64_t yama_scope; /* -1 without Yama */
};

/* For a process that the kernel has refused us. False. */
bool traced_explain_rights(const struct process *process, const struct trace_rights *rights,
                           struct error *error);

#endif
