/* Locks between our instances in one process, which may come from different copies of the library.
 * Each is an flock on one of the process's own folders in /proc that only its user can open. */
#ifndef HEAPDB_CORECLR_TURNS_H
#define HEAPDB_CORECLR_TURNS_H

enum turn {
    /* Of two detach requests that wait together, the runtime serves only one. */
    TURN_TO_DETACH,
    /* Before .NET 9, the second of two overlapping suspensions can never be resumed. */
    TURN_TO_SUSPEND,
};

/* Returns what `turn_end` takes; -1 if the lock could not be had within some seconds. */
int turn_await(enum turn turn);
/* Takes -1. */
void turn_end(int lock);

#endif
