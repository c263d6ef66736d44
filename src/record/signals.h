/* The signals that steer a recorder, and the one place where it waits. */
#ifndef HEAPDB_RECORD_SIGNALS_H
#define HEAPDB_RECORD_SIGNALS_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#include "base/error.h"

/* From here on SIGINT, SIGTERM and SIGHUP ask to stop, and SIGUSR1 asks for a snapshot. */
bool signals_catch(struct error *error);
/* Puts back what `signals_catch` found. Safe between fork and exec. */
void signals_restore(void);
/* Passes signals meant for a launched program on to it; 0 ends that. */
void signals_forward_to(pid_t pid);

bool signals_want_stop(void);
/* True once for each time that it was asked for. */
bool signals_take_snapshot_request(void);
/* Fails as interrupted when asked to stop. */
bool signals_check(struct error *error);

enum { SIGNALS_MAX_FDS = 4 };

/* Returns at the deadline, on a signal, or when one of `fds` (negative: skipped) is readable. */
void signals_wait(const int *fds, size_t count, int64_t deadline_ns);
/* Waits that long, unless it fails as interrupted. */
bool signals_sleep(int64_t wait_ns, struct error *error);

#endif
