/* One recorder's connection to an agent: the command loop, and what a runtime's agent gives it. */
#ifndef HEAPDB_AGENT_SESSION_H
#define HEAPDB_AGENT_SESSION_H

#include "agent/naming.h"
#include "agent/queue.h"
#include "agent/walk.h"

struct runtime_counts;
struct session;
struct survey;

/* Figures are -1 when unknown. */
struct estimate {
    int64_t heap_bytes, object_count, pause_ns, memory_bytes, file_bytes;
    enum wire_method method;
};

/* All run on the session's thread, except those that describe classes, which also run on any
 * thread that calls `session_name_classes`. A resident agent has several sessions at once.
 * Those that return false have called `session_fail`, or abandoned the walk. */
struct runtime {
    /* Before all else, and after; either may be NULL. Returns `enum wire_hello_flag`s. */
    uint32_t (*open)(struct session *session);
    void (*close)(struct session *session);
    /* Adds pairs of texts to the hello. */
    void (*add_metadata)(struct session *session, struct message *hello);

    /* Stops the world, walks, fills in `walk->summary`, and resumes on every path. */
    bool (*take)(struct session *session, struct walk *walk);
    /* After a `take` that failed: whether to try again with `request`, which it may change. May be
     * NULL. */
    bool (*plan_retry)(struct session *session, const struct walk *walk,
                       struct take_request *request);
    bool (*estimate)(struct session *session, const struct take_request *request,
                     struct estimate *estimate);

    /* After a `take` that succeeded: fills in the counts that it can, claims the runtime's memory,
     * and calls `landmarks_claim`; see agent/memory/measure.h. `survey` may be NULL. False, with no
     * `session_fail`, when the GC's heap was not claimed. */
    bool (*survey)(struct session *session, const struct walk *walk, struct survey *survey,
                   struct runtime_counts *counts);

    /* False, with no `session_fail`, when the GC has no limit. May be NULL. */
    bool (*measure_heap)(uint64_t *limit_bytes, uint64_t *used_bytes);

    bool (*follow)(struct session *session, uint32_t flags);
    /* While following, every few milliseconds, before the queue is sent. May be NULL. */
    void (*tick)(struct session *session);
    /* When it returns, no other thread may use the session. What it posts or sends is delivered. */
    void (*unfollow)(struct session *session);

    struct class_describer describer; /* its context is the session */
};

struct session {
    const struct runtime *runtime;
    void *context;      /* the agent's own, as given to `session_create` */
    void *local;        /* the agent's own, for this session; starts as NULL */
    struct queue queue; /* open while following */
    struct class_table *classes;
    struct naming naming;
    uint64_t follow_pause_ns; /* the most that whole-heap counts may add to a collection */
    uint64_t sample_key;      /* see agent/followed.h; 0 to follow no objects */
    uint32_t follow_flags;
    bool is_brief;     /* it ends after one snapshot, or a few seconds without a command */
    bool is_fenced;    /* WIRE_FENCED has come */
    bool wants_values; /* in the snapshot that is being taken */

    /* For a session of a resident agent; see agent/resident.c. */
    const struct session_host *host;
    uint64_t checkpoints_sent;

    /* For a session of an attached agent; see agent/farewell.c. */
    struct session *_Atomic next_enlisted;
    bool owes_farewell;

    int socket;
    int doorbell; /* an eventfd that wakes the command loop */
    bool is_broken;
    uint8_t *scratch; /* SESSION_SCRATCH_SIZE bytes for the session's thread to build messages in */
    _Atomic uint64_t lost_collections;
    enum wire_failure failure;
    char failure_text[400];
};

enum {
    SESSION_SCRATCH_SIZE = WIRE_MAX_PAYLOAD,
    /* Outside a pause: how long a recorder may read nothing before we hang up on it. */
    SESSION_PATIENCE_MS = 30000,
};

/* Whoever runs the session, where that has a part in it. All run on the session's thread. */
struct session_host {
    uint32_t (*hello_flags)(struct session *session);
    void (*send_news)(struct session *session);
    void (*release)(struct session *session);
};

/* Takes the socket, also on failure, when it returns NULL. `host` may be NULL. */
struct session *session_create(int socket, const struct runtime *runtime, void *context,
                               const struct session_host *host);
/* Serves commands until the recorder finishes or goes away. */
void session_run(struct session *session);
void session_destroy(struct session *session);

/* --- On the session's thread --- */

/* Sets the answer to the current command: the cause, then the cure. Returns false. */
bool session_fail(struct session *session, enum wire_failure failure, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
bool session_fail_for_memory(struct session *session);

/* Not between a walk's first root or object and the end of `take`, as the walk has the socket. */
struct message session_message(struct session *session, uint32_t type); /* in `scratch` */
bool session_send(struct session *session, struct message *message);
bool session_send_frames(struct session *session, const uint8_t *frames, size_t size);
/* When the next count of the whole heap may start, so that counts take one part in 50 of the time.
 * What one took beyond the pause limit was no counting: the process had been stopped. */
static inline uint64_t session_next_count_ns(const struct session *session, uint64_t last_start_ns)
{
    uint64_t spent = agent_now() - last_start_ns;
    return last_start_ns +
           50 * (spent < session->follow_pause_ns ? spent : session->follow_pause_ns);
}

/* Sends the rest of a walk's frames, or drops them, so that other messages can follow. */
bool session_drain_walk(struct session *session, struct walk *walk, bool keep);
/* Describes the classes that are new. It leaves `scratch` alone. */
bool session_send_names(struct session *session);
void session_notice(struct session *session, const char *text);
void session_send_checkpoint(struct session *session, uint64_t time_ns, const char *name);
/* Sends the queue, after the names of new classes. For a long `follow` that would overfill it. */
bool session_flush(struct session *session);

/* For the waits inside `take`: sleeps a moment, and returns false if the recorder has gone. */
bool session_pause(struct session *session, int milliseconds);

/* --- On any thread --- */

/* Names the classes that have no name yet. Not while the world is stopped. */
void session_name_classes(struct session *session);
/* Call it before the runtime frees the classes of `owner` (see `struct class_description`). */
void session_forget_classes(struct session *session, uintptr_t owner);

/* Makes the command loop look for news now. Safe at any time; one system call. */
void session_wake(struct session *session);

/* Queues a WIRE_COLLECTION; safe at any time. `freed` is NULL when unknown. `buffer` is the
 * caller's own COLLECTION_BUFFER_SIZE bytes. A full queue is counted, and the user is told. */
enum { COLLECTION_BUFFER_SIZE = 2 << 20 };
void session_post_collection(struct session *session, uint8_t *buffer,
                             const struct wire_summary *summary, const struct tally *live,
                             const struct tally *freed);

#endif
