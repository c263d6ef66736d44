/* A process that is being recorded: which agent to talk to, and taking one snapshot of it. */
#ifndef HEAPDB_RECORD_TARGET_H
#define HEAPDB_RECORD_TARGET_H

#include "record/departure.h"
#include "record/session.h"

/* Zero-initialise all but the first three. */
struct target {
    struct process process;
    const struct capture_options *options;
    struct output *output;
    struct session *session; /* the lasting one, if there is one */
    unsigned things_said;    /* each notice is given once */
    struct departure departure;
};

/* Finds the process of -p or -n. */
bool target_identify(const struct capture_options *options, struct process *process,
                     struct error *error);
/* Also checks that it can be recorded through an agent. */
bool target_find(const struct capture_options *options, struct process *process,
                 struct error *error);

/* Opens the lasting session: with the resident agent, else with an attached guest. */
bool target_connect(struct target *target, struct error *error);
/* The same with an agent that called us. Owns the socket. */
bool target_adopt(struct target *target, int socket, struct error *error);
/* Opens it only where one snapshot cannot be had by attaching. */
bool target_connect_for_one(struct target *target, struct error *error);

/* Closes the lasting session, if there is one. Takes `ok` as `output_close` does. */
bool target_disconnect(struct target *target, bool ok, struct error *error);

struct take {
    uint32_t flags; /* of `enum wire_take_flag` */
    struct snapshot_tags tags;
    int64_t deadline_ns;   /* for waiting for a collection */
    bool stays_in_session; /* the runtime is ending, and takes no attach */

    enum answer answer; /* unless ANSWER_DONE, `why_not` has the line for the user */
    enum wire_failure failure;
    struct error why_not;
    struct snapshot snapshot;
    struct wire_estimate estimate;
};

/* False only when recording cannot go on. */
bool target_take(struct target *target, struct take *take, struct error *error);

#endif
