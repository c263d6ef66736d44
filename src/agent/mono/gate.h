/* When the agent may call the runtime: after it has started, before it has ended, and, for those
 * who look at classes and root ranges, while no domain is being unloaded. */
#ifndef HEAPDB_AGENT_MONO_GATE_H
#define HEAPDB_AGENT_MONO_GATE_H

#include <stdbool.h>
#include <stdint.h>

/* Attaches a session's thread to the runtime, waiting a moment for one that is starting.
 * After true, the runtime does not end until `gate_leave`. */
bool gate_enter(void);
/* Neither waits nor attaches: enough for setting callbacks, also before the runtime has started. */
bool gate_enter_early(void);
void gate_leave(void);

/* Before a session's thread ends. It never returns if the runtime has ended under the thread. */
void gate_detach_thread(void);

void gate_open(void);
/* Waits for those inside. */
void gate_close(void);
bool gate_is_open(void);
bool gate_is_closed(void);

/* The hold is had by one snapshot or one unloading domain at a time, and at last by the exit.
 * Any thread may release it. Trying is safe while the world is stopped. */
bool gate_try_hold(void);
/* False, without the hold, after the timeout or once the gate is closed. */
bool gate_hold(uint64_t timeout_ns);
void gate_release(void);

/* On one of the program's threads: runs something that may block, letting collections go on. */
void gate_run_blocking(void (*run)(void *argument), void *argument);

#endif
