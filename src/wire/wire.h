/* The messages between an agent and the recorder, over a Unix stream socket.
 *
 * A frame is a `struct wire_header` and `size` bytes. Payloads are sequences of:
 *   u      an unsigned varint            s      a zigzag varint
 *   maybe  a varint: 0 for "not measured", else the value + 1
 *   text   a varint size, then that many bytes of UTF-8
 * Times are nanoseconds of CLOCK_MONOTONIC. Agent and recorder ship together, so this is no public
 * interface; WIRE_VERSION catches an older agent that is still loaded in a target. */
#ifndef HEAPDB_WIRE_WIRE_H
#define HEAPDB_WIRE_WIRE_H

#include <stdint.h>

#include "wire/heap.h"

enum {
    WIRE_VERSION = 3,
    WIRE_MAX_PAYLOAD = 8 << 20,
    WIRE_MAX_TEXT = 64 << 10,
    WIRE_MAX_CLASSES = 1 << 18, /* class numbers count from 1, and hold for one connection */
    WIRE_MAX_STRING_CHARS = 256,
    WIRE_MAX_WALKERS = 8,
    WIRE_MAX_FULL_WALKERS = 4, /* more would only wait for the recorder */
};

struct wire_header {
    uint32_t size;
    uint32_t type;
};

/* Recorder to agent. Each is answered, in order, by one WIRE_DONE or WIRE_FAILED. */
enum wire_command {
    /* u take flags, u longest pause (0: no limit), u how long to wait for a collection,
     * u the most anonymous memory that the process may have when it forks, for whatever reason,
     * u the sample key of the session whose followed objects it should report, or 0,
     * u how many threads may walk */
    WIRE_TAKE = 1,
    /* u follow flags, u the pause limit in ns or 0, u a sample key that no other recorder has, or
     * 0 to follow no objects. At most once. What is followed then arrives unasked. */
    WIRE_FOLLOW,
    /* Lets a program run on that waits at start-up, or in WIRE_SNAPSHOT_WANTED. */
    WIRE_RELEASE,
    /* Says that no background collection from before this connection is still running. */
    WIRE_FENCED,
    /* The agent sends what it still has, answers, and closes. Closing the socket also ends it. */
    WIRE_FINISH,
    /* Asks for a WIRE_HEAP_LIMIT. */
    WIRE_MEASURE_HEAP,
};

enum wire_take_flag {
    TAKE_FULL = 1 << 0,
    TAKE_GC = 1 << 1,
    TAKE_NEXT_GC = 1 << 2,
    TAKE_FORK = 1 << 3,
    TAKE_STRINGS = 1 << 4,
    TAKE_ESTIMATE = 1 << 5,     /* answer with WIRE_ESTIMATE and take nothing */
    TAKE_FLOOR = 1 << 6,        /* for benchmarks: the runtime's own walk with an empty callback */
    TAKE_DIES_AS_ONE = 1 << 7,  /* an OOM kill of a forked child would end the process too */
    TAKE_ONLY_STATICS = 1 << 8, /* for benchmarks: on CoreCLR, no other root without a GC */
    TAKE_VALUES = 1 << 9,       /* see wire/values.h */
    TAKE_NO_GC = 1 << 10,  /* fail with FAILURE_NO_COLLECTION where one would have to be forced */
    TAKE_NATIVE = 1 << 11, /* see wire/malloc.h */
};

/* How fast the kernel copies the page tables of anonymous memory, roughly. */
enum { FORK_BYTES_PER_NS = 50 };

/* The note of a collection whose count of the whole heap was abandoned. */
#define WIRE_NOTE_PAUSE_LIMIT "counting the old objects reached the pause limit"
/* The note of a snapshot that has no live samples for that reason. */
#define WIRE_NOTE_HANDLES_WATCHED                                                                  \
    "another profiler watches new handles, so sampled objects are not followed"

/* CoreCLR has one object of it for each dynamic method that it has prepared to run. */
#define WIRE_RESOLVER_CLASS "System.Reflection.Emit.DynamicResolver"

enum wire_follow_flag {
    FOLLOW_EVERY_GC = 1 << 0,
    FOLLOW_ALLOC_SAMPLED = 1 << 1,
    FOLLOW_ALLOC_EXACT = 1 << 2,
    FOLLOW_RUNDOWN_START = 1 << 3,
    FOLLOW_RUNDOWN_END = 1 << 4,
};

/* Agent to recorder. */
enum wire_message {
    /* First of all: u WIRE_VERSION, u the time now, u hello flags,
     * then to the end: text key, text value (metadata). */
    WIRE_HELLO = 16,
    WIRE_DONE,
    /* u `enum wire_failure`, text cause and cure. Voids the parts of a snapshot sent so far. */
    WIRE_FAILED,
    /* text: for the user to read */
    WIRE_NOTICE,

    /* Sent before the WIRE_SNAPSHOT, WIRE_COLLECTION or sample that completes its first use.
     * u class number, text name, text module, text load context (empty: unknown),
     * u variant (tells apart classes that are equal in all three; usually 0) */
    WIRE_CLASS,
    /* The reference fields of a class. u class number, u byte offset of element 0, u element size
     * (both 0 unless an array), then to the end: u byte offset (in the element, for an array),
     * text name ("next", or "entry.key" in an embedded struct). */
    WIRE_LAYOUT,

    /* The parts of a full snapshot, in any order. WIRE_OBJECTS payloads join into one stream,
     * described in wire/objects.h. */
    WIRE_OBJECTS,
    /* To the end: u `enum root_kind` (plus WIRE_ROOT_IS_CONSERVATIVE), u address, text name (may
     * be empty). An address inside an object means that object; one in no object is ignored.
     * Duplicates are allowed. */
    WIRE_ROOTS,
    /* References that are no fields. To the end: s slot, u from, u target address. `from` is an
     * address for SLOT_DEPENDENT, and for SLOT_LOADER a class number: each of its instances. */
    WIRE_LINKS,

    /* Completes the snapshot that WIRE_TAKE asked for. A `struct wire_summary` in field order,
     * then to the end: u class number, u live count, u live bytes. Classes left out have none. */
    WIRE_SNAPSHOT,
    /* One collection, under FOLLOW_EVERY_GC. As WIRE_SNAPSHOT, but each class also has
     * maybe freed count, maybe freed bytes. */
    WIRE_COLLECTION,
    /* maybe heap bytes, maybe objects, maybe pause, maybe extra memory in the target,
     * maybe file bytes, u `enum wire_method` that would be used */
    WIRE_ESTIMATE,

    /* u time, text name */
    WIRE_CHECKPOINT,
    /* The program asks for a snapshot and waits for WIRE_RELEASE. u take flags, text label */
    WIRE_SNAPSHOT_WANTED,
    /* The program is ending, and waits a few seconds for a last WIRE_TAKE and WIRE_FINISH.
     * u `enum wire_last_snapshot` */
    WIRE_EXITING,
    /* From an attached agent: the process is exiting in good order, and waits for nothing. */
    WIRE_FAREWELL,
    /* After the hello and when asked, from an agent that knows its GC to have a limit.
     * u the limit, u the bytes that count against it */
    WIRE_HEAP_LIMIT,
    /* Voids the parts of a snapshot sent so far; those of another attempt follow. */
    WIRE_START_OVER,
    /* A part of a snapshot, shorter than WIRE_ROOTS and WIRE_LINKS for what comes by the million.
     * To the end: u `enum root_kind` or WIRE_DEPENDENT_PAIRS, u count, and that many
     * s (address - the address before, at first 0) / 8. The roots have no names. */
    WIRE_ROOT_BATCHES,
    /* A part of a snapshot: the followed objects in it. To the end: u address, u time of its
     * allocation, u count and u bytes that it stands for, u frame count, and that many
     * s (frame - the frame before, at first 0). For frames, see wire/profile.h. */
    WIRE_LIVE_SAMPLES,
    /* The primitive fields of a class: u class number, and a layout as in wire/values.h. */
    WIRE_VALUE_LAYOUT,
    /* A part of a full snapshot; see wire/calls.h. To the end: s (address - the address before, at
     * first 0) / 8, u parts, and of those that it has: the flags in four bytes, s state,
     * u method; and with CALL_REPEATS: u how many more objects have that note, u their stride / 8.
     */
    WIRE_CALL_NOTES,
    /* Another. To the end: u method, text name */
    WIRE_CALL_METHODS,
    /* A part of a snapshot; see wire/malloc.h. */
    WIRE_MALLOC,
    /* A part of every snapshot; see wire/memory_kinds.h. maybe bytes of each `enum memory_part`,
     * maybe count of each `enum gc_handle_kind` and of each `enum open_file_kind`, maybe threads,
     * maybe assemblies, maybe dynamic ones, u whether WIRE_RESOLVER_CLASS holds, then to the end:
     * u resident bytes, text a mapped file's path, which may come again. */
    WIRE_MEMORY,

    /* As WIRE_OBJECTS, from the first helper of a walk. The next numbers are the other helpers'.
     * Each one's payloads join into a stream of its own; see wire/objects.h. */
    WIRE_HELPER_OBJECTS = 56,
    WIRE_LAST_HELPER_OBJECTS = WIRE_HELPER_OBJECTS + WIRE_MAX_FULL_WALKERS - 2,

    /* Allocation samples and the code map take the numbers from here on. */
    WIRE_FIRST_PROFILE_MESSAGE = 64,
};

/* Whether to take a snapshot of a program that is ending. */
enum wire_last_snapshot {
    LAST_SNAPSHOT_NEVER,
    LAST_SNAPSHOT_ALWAYS,
    /* Only if the recording has no other. The first release took none on this runtime, so scripts
     * take the file's last snapshot for one that they asked for. */
    LAST_SNAPSHOT_IF_ONLY,
};

/* A stack word that only looks like a reference. */
enum { WIRE_ROOT_IS_CONSERVATIVE = 0x40 };
/* The addresses of a batch are keys, each followed by the value that it keeps. */
enum { WIRE_DEPENDENT_PAIRS = 0x3f };

enum wire_hello_flag {
    HELLO_WAITING = 1 << 0,     /* held at start-up, with no heap yet, until WIRE_RELEASE */
    HELLO_WANTS_FENCE = 1 << 1, /* see wire/rendezvous.h */
};

enum wire_failure {
    FAILURE_OTHER,
    FAILURE_UNSUPPORTED,
    FAILURE_BUSY, /* asking again later may work */
    FAILURE_PAUSE_LIMIT,
    FAILURE_STALLED,
    FAILURE_NO_COLLECTION,
    FAILURE_NEEDS_MAIN_SLOT,
};

/* How a snapshot was taken. */
enum wire_method {
    METHOD_SUSPEND,    /* the world stopped, with no collection */
    METHOD_FORK,       /* a forked child walked its copy */
    METHOD_FORCED_GC,  /* at the end of a full collection that we asked for */
    METHOD_NURSERY_GC, /* at the start of a nursery collection that we asked for */
    METHOD_OWN_GC,     /* at the end of one of the program's own collections */
    METHOD_COUNT
};

enum wire_summary_flag {
    SUMMARY_FULL = 1 << 0,
    SUMMARY_AFTER_FULL_GC = 1 << 1,
    SUMMARY_ALL_ROOTS = 1 << 2,
    SUMMARY_STRINGS = 1 << 3,
    SUMMARY_BACKGROUND_GC = 1 << 4,
    SUMMARY_FREED_KNOWN = 1 << 5,  /* classes that are left out had none freed */
    SUMMARY_LIVE_UNKNOWN = 1 << 6, /* no exact live figures: ignore those given */
    SUMMARY_VALUES = 1 << 7,
    SUMMARY_LIVE_SAMPLES = 1 << 8, /* objects were followed, even if none is in it */
};

enum { WIRE_UNMEASURED = -1 };

struct wire_summary {
    uint64_t time_ns;          /* u */
    uint32_t flags;            /* u */
    enum wire_method method;   /* u */
    int64_t pause_ns;          /* maybe: what we added to the program's pauses */
    int64_t gc_generation;     /* maybe */
    int64_t gc_number;         /* maybe: the runtime's count of collections */
    int64_t free_bytes;        /* maybe: gaps between objects */
    int64_t gc_resident_bytes; /* maybe: resident memory of the GC heap, objects included */
    int64_t working_set_bytes; /* maybe */
    const char *note;          /* text: why a figure is missing; may be empty */
};

#endif
