/* When the agent may call the runtime: after it has started, before it has ended, and, for those
 * who look at classes and root ranges, while no domain is being unloaded. */
#ifndef HEAPDB_AGENT_MONO_GATE_H
#define HEAPDB_AGENT_MONO_GATE_H

#include <stdbool.h>
#include <stdint.h>

/* Runs something that calls the runtime, waiting a moment for a runtime that is starting.
 * False if it was not run.
 *
 * For a session's thread, it runs on the one thread of ours that Mono knows, which never ends.
 * Other profilers hear of what such a thread does but not of its end, and Mono's log profiler
 * aborts when a later thread gets the same id. */
bool gate_call(void (*run)(void *argument), void *argument);

/* Around what needs no such thread: setting callbacks. After true, the runtime does not end until
 * `gate_leave`, but it may not have started. */
bool gate_enter(void);
void gate_leave(void);

void gate_open(void);
/* Waits for those inside. */
void gate_close(void);
bool gate_is_open(void);
/* The same, after a wait for a runtime that is starting. */
bool gate_await_start(void);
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
