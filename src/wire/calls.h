/* The few numbers of a task, an async method or a delegate that say which code will run. They are
 * the runtime's and the compiler's, never the program's data. The bits are stored in files. */
#ifndef HEAPDB_WIRE_CALLS_H
#define HEAPDB_WIRE_CALLS_H

#include <stdint.h>

enum call_part {
    CALL_HAS_FLAGS = 1 << 0,
    CALL_HAS_STATE = 1 << 1,
    CALL_HAS_METHOD = 1 << 2,
    CALL_IS_DELEGATE = 1 << 3,
    CALL_ALL_PARTS = (1 << 4) - 1,
};

/* Beside the parts, on the wire alone: the note is also that of objects that follow evenly. */
enum { CALL_REPEATS = 1 << 4, CALL_MAX_REPEATS = UINT8_MAX, CALL_MAX_STRIDE = UINT16_MAX * 8 };

/* As Roslyn numbers them. From 0 up, a state tells which await the method stands at. */
enum { CALL_STATE_RUNNING = -1, CALL_STATE_FINISHED = -2 };

/* Of `Task.m_stateFlags`: it ran to its end, faulted or was cancelled. */
enum { TASK_IS_COMPLETED = 0x1600000 };

struct call_note {
    uint32_t flags; /* a task's */
    int32_t state;
    uint16_t method; /* counts from 1 within one snapshot; not each has a name */
    uint8_t parts;   /* of `enum call_part` */
};

#endif
