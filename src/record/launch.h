/* Starting a command so that each runtime in it loads the agent, calls us, and waits. */
#ifndef HEAPDB_RECORD_LAUNCH_H
#define HEAPDB_RECORD_LAUNCH_H

#include "record/process.h"

struct launch {
    pid_t pid;
    int listener; /* -1 once we want no more calls */
    bool has_ended;
    int exit_status; /* as a shell gives it */
    bool lacks_mono_agent;
};

/* The command keeps our stdin, stdout and stderr, and gets the signals that are sent to us. */
bool launch_start(char *const *command, uint32_t follow_flags, struct launch *launch,
                  struct error *error);

/* Never waits. The socket of a caller that is worth recording, or -1; hangs up on build tools. */
int launch_accept(struct launch *launch, struct process *process);
/* Hangs up on all callers, saying so, as another is being recorded. */
void launch_turn_away(struct launch *launch);

bool launch_has_ended(struct launch *launch);
/* Lets later processes run unrecorded, and waits for the command's end. */
void launch_wait(struct launch *launch);

#endif
