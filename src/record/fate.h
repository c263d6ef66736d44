/* How a process ended, as far as the kernel tells someone who is not its parent. */
#ifndef HEAPDB_RECORD_FATE_H
#define HEAPDB_RECORD_FATE_H

#include "record/process.h"

enum fate_state {
    FATE_ALIVE,
    FATE_ENDING, /* the kernel is taking it apart, or writing its core */
    FATE_EXITED,
    FATE_KILLED,
    FATE_UNTOLD, /* its parent has taken its status, and this kernel keeps no copy */
};

struct fate {
    pid_t pid; /* 0 while nothing is watched */
    uint64_t start_ticks;
    int pidfd; /* turns readable at the end; -1 before Linux 5.3, and in some sandboxes */
    enum fate_state state;
    int signal; /* with FATE_KILLED */
};

/* Call it while the process lives: the kernel keeps a status only for those who were watching. */
void fate_watch(struct fate *fate, const struct process *process);
/* Takes a zeroed one too. */
void fate_close(struct fate *fate);

/* Brings `state` up to date, and returns whether that is final. Never waits. */
bool fate_is_sealed(struct fate *fate);

/* Whether it died of a fault of its own, and not of a signal that is sent to end a process. */
bool fate_is_crash(const struct fate *fate);

/* "SIGSEGV", or "signal 40". */
struct signal_name {
    char text[24];
};
struct signal_name fate_signal_name(const struct fate *fate);

#endif
