/* This process plays both ends of the wire: it writes frames as an agent does, into a socket that a
 * link empties into a spool, and hands them to an intake once the target may run again. */
#include "dump/snapshot.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/coreclr/types/field_names.h"
#include "agent/coreclr/types/type_names.h"
#include "clr/loaders.h"
#include "dump/calls.h"
#include "dump/roots.h"
#include "dump/walk.h"
#include "record/memory_intake.h"

/* With the spool, the stream and the store's own needs, that stays under 256 MiB. */
enum { CONVERSION_BUDGET = 128 << 20 };
/* What is doubtful in so many stops of a live process is not due to the moment. */
enum { MAX_DOUBTS = 4, MAX_DOUBTS_OF_NAMES = 8 };
enum { FOREVER = -1 };

/* One reading. Zero-initialise all but `socket`. */
struct attempt {
    int socket;
    struct link *link;
    struct class_table *classes;
    struct dump_types *types;
    struct walk walk;
    struct walk_hook hook;
    struct naming naming;
    struct losses losses;
    bool is_used, has_only_statics, may_be_stale, is_half_emitted;
    const char *gc_note; /* or NULL */
};

struct dump_snapshot {
    struct dump_runtime *runtime;
    struct dump_request request;
    struct attempt attempt;
    unsigned doubts_of_names, doubts_of_ranges, doubts_of_roots;
    struct generation_range ranges[DUMP_MAX_RANGES];
    uint8_t frames[sizeof(struct wire_header) + WIRE_MAX_PAYLOAD];
};

/* --- Naming --- */

static void describe_class(void *attempt, uintptr_t class, struct class_description *description)
{
    type_describe(dump_types_source(((struct attempt *)attempt)->types), class, description);
}

static bool describe_layout(void *attempt, uintptr_t class, struct message *layout)
{
    struct dump_types *types = ((struct attempt *)attempt)->types;
    return field_names_describe(dump_types_source(types), dump_types_structs(types), class, layout);
}

static bool describe_values(void *attempt, uintptr_t class, struct message *layout)
{
    const struct walk_hook *hook = &((struct attempt *)attempt)->hook;
    return hook->describe_values && hook->describe_values(hook->context, class, layout);
}

/* --- Attempts --- */

static void end_attempt(struct attempt *attempt)
{
    if (attempt->hook.close)
        attempt->hook.close(attempt->hook.context);
    naming_close(&attempt->naming);
    walk_close(&attempt->walk);
    dump_types_close(attempt->types);
    class_table_destroy(attempt->classes);
    link_close(attempt->link);
    if (attempt->socket >= 0)
        close(attempt->socket);
    *attempt = (struct attempt){.socket = -1};
}

/* What fails here, the link reports. */
static void send_message(const struct attempt *attempt, struct message *message)
{
    channel_send(attempt->socket, message->start, message_finish(message), FOREVER);
}

static void say_hello(struct dump_snapshot *snapshot)
{
    const struct dump_runtime *runtime = snapshot->runtime;
    struct message hello = message_begin(snapshot->frames, sizeof snapshot->frames, WIRE_HELLO);
    message_u(&hello, WIRE_VERSION);
    message_u(&hello, agent_now());
    message_u(&hello, 0);
    message_text(&hello, "runtime.flavor");
    message_text(&hello, "coreclr");
    message_text(&hello, "runtime.version");
    message_text(&hello, runtime->version);
    message_text(&hello, "gc.mode");
    message_text(&hello, runtime->is_server_gc ? "server" : "workstation");
    send_message(&snapshot->attempt, &hello);
}

static bool begin_attempt(struct dump_snapshot *snapshot, struct error *error)
{
    static const struct class_describer describer = {describe_class, describe_layout,
                                                     describe_values};
    struct attempt *attempt = &snapshot->attempt;
    struct take_request request = {.flags = snapshot->request.flags};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return error_set(error, "cannot make a socket: %s; raise the limit of open files",
                         strerror(errno));
    attempt->socket = ends[0];
    if (!link_open(ends[1], snapshot->request.folder, &attempt->link, error) ||
        !dump_types_open(snapshot->runtime, &attempt->types, error))
        return false;
    attempt->classes = class_table_create();
    if (!attempt->classes ||
        !walk_open(&attempt->walk, attempt->classes, attempt->socket, &request) ||
        !naming_open(&attempt->naming, attempt->classes, &describer, attempt))
        return error_no_memory(error);
    attempt->walk.stream.stall_ms = STREAM_PATIENT_STALL_MS;
    say_hello(snapshot);
    return true;
}

bool dump_snapshot_open(struct dump_process *process, struct dump_runtime *runtime,
                        const struct dump_request *request, struct dump_snapshot **snapshot,
                        struct error *error)
{
    *snapshot = NULL;
    if (!clr_knows_object_ranges(&runtime->layout))
        return error_set(error,
                         "%s has a GC whose heap this heapdb cannot walk from outside; use "
                         "dotnet-dump, or 'heapdb collect' with the agent",
                         process->name);
    struct dump_snapshot *opened = calloc(1, sizeof *opened);
    if (!opened)
        return error_no_memory(error);
    opened->runtime = runtime;
    opened->request = *request;
    opened->request.flags |= request->flags & TAKE_VALUES ? TAKE_STRINGS : 0;
    opened->request.flags |= opened->request.flags & TAKE_STRINGS ? TAKE_FULL : 0;
    opened->attempt.socket = -1;
    if (!begin_attempt(opened, error)) {
        dump_snapshot_close(opened);
        return false;
    }
    *snapshot = opened;
    return true;
}

void dump_snapshot_close(struct dump_snapshot *snapshot)
{
    if (snapshot)
        end_attempt(&snapshot->attempt);
    free(snapshot);
}

/* --- While the process stands still --- */

static bool has_collectible_class(const struct attempt *attempt, const struct clr *clr)
{
    for (uint32_t number = 1; number < class_table_limit(attempt->classes); number++) {
        const struct method_table *record =
            dump_types_prove(attempt->types, attempt->classes->keys[number]);
        if (record && clr_class_is_collectible(clr, record))
            return true;
    }
    return false;
}

/* The program's own classes are named even without instances, as the agent does. */
static void meet_loaded(void *context, uintptr_t class, bool is_programs_own)
{
    struct attempt *attempt = context;
    dump_calls_meet_loaded(&attempt->hook, class);
    if (is_programs_own)
        class_table_number(attempt->classes, class);
}

static bool prepare_full_walk(struct dump_snapshot *snapshot, struct error *error)
{
    struct attempt *attempt = &snapshot->attempt;
    bool wants_values = snapshot->request.flags & TAKE_VALUES;
    if (attempt->hook.context)
        return true;
    if (!dump_calls_open(&attempt->hook, snapshot->runtime, attempt->types, &attempt->walk, error))
        return false;
    dump_types_load(attempt->types, wants_values, meet_loaded, attempt);
    naming_want_layouts(&attempt->naming);
    if (wants_values)
        naming_want_values(&attempt->naming);
    return true;
}

static bool renew_attempt(struct dump_snapshot *snapshot, struct error *error)
{
    end_attempt(&snapshot->attempt);
    return begin_attempt(snapshot, error);
}

/* Like the agent, it lists classes and statics while the process runs. But nothing here can hold
 * back an unload, so where one may come they are listed in the pause. */
bool dump_snapshot_prepare(struct dump_snapshot *snapshot, struct error *error)
{
    struct attempt *attempt = &snapshot->attempt;
    if (attempt->is_used && !renew_attempt(snapshot, error))
        return false;
    if (snapshot->request.flags & TAKE_FULL && dump_types_are_lasting(attempt->types) &&
        !prepare_full_walk(snapshot, error))
        return false;
    if (!dump_types_are_lasting(attempt->types) && !renew_attempt(snapshot, error))
        return false;
    attempt->is_used = true;
    return true;
}

static void add_hook_parts(struct attempt *attempt)
{
    if (attempt->hook.add_parts)
        attempt->hook.add_parts(attempt->hook.context);
    attempt->hook.add_parts = NULL;
}

static bool read_heap(struct dump_snapshot *snapshot, struct error *error)
{
    const struct dump_runtime *runtime = snapshot->runtime;
    struct attempt *attempt = &snapshot->attempt;
    struct walk *walk = &attempt->walk;
    struct losses *losses = &attempt->losses;
    struct object_ranges ranges = {.items = snapshot->ranges, .capacity = DUMP_MAX_RANGES};
    struct dump_walk heap = {.process = runtime->process,
                             .types = attempt->types,
                             .walk = walk,
                             .hook = &attempt->hook,
                             .losses = losses,
                             .is_live = snapshot->request.is_live,
                             .is_in_background_gc = !clr_gc_is_at_rest(runtime->clr)};
    if (heap.is_live)
        dump_types_refresh(attempt->types);
    attempt->is_half_emitted = heap.is_live && dump_types_are_half_emitted(attempt->types) &&
                               ++snapshot->doubts_of_names < MAX_DOUBTS_OF_NAMES;
    if (attempt->is_half_emitted)
        return true;
    dump_ranges_list(runtime, &ranges, losses);
    attempt->may_be_stale = heap.is_live && dump_ranges_may_be_stale(runtime, &ranges) &&
                            ++snapshot->doubts_of_ranges < MAX_DOUBTS;
    if (attempt->may_be_stale)
        return true;
    /* Some references would lead to where their targets are going to be. */
    if (losses->is_moving)
        walk->request.flags = 0;
    bool is_full = walk->request.flags & TAKE_FULL;
    if ((is_full && !prepare_full_walk(snapshot, error)) ||
        !dump_walk_ranges(&heap, &ranges, error))
        return false;
    if (!losses->is_moving && heap.has_marks)
        attempt->gc_note = "taken inside a collection, before it moved or freed anything";
    else if (!losses->is_moving && heap.is_in_background_gc)
        attempt->gc_note = "taken inside a background collection, so garbage may refer to objects "
                           "that have taken the place of others";
    if (walk->state != WALK_OK || (heap.is_live && losses_have_objects(losses)))
        return true;
    if (!losses_have_objects(losses))
        walk->summary.free_bytes = (int64_t)heap.free_bytes;
    if (is_full)
        attempt->has_only_statics = !dump_roots_add(runtime, attempt->types, walk, losses);
    if (is_full && !attempt->has_only_statics && !losses_hide_holders(losses))
        walk->summary.flags |= SUMMARY_ALL_ROOTS;
    /* Once the process runs, such a class may be unloaded. */
    if (heap.is_live && has_collectible_class(attempt, runtime->clr))
        naming_update(&attempt->naming, 0);
    /* So may that of a delegate's method, which need not have any objects. */
    if (heap.is_live && !dump_types_are_lasting(attempt->types))
        add_hook_parts(attempt);
    return true;
}

/* Hands the frames to `intake`, or with NULL only finds out why the link has failed. */
static bool take_frames(struct attempt *attempt, struct intake *intake, struct error *error)
{
    shutdown(attempt->socket, SHUT_WR);
    for (enum link_state state = LINK_IDLE; state != LINK_CLOSED;) {
        struct frame frame;
        if (!link_next(attempt->link, &state, &frame, error) ||
            (state == LINK_HAS_FRAME && intake && !intake_accept(intake, &frame, error)))
            return false;
        if (state == LINK_IDLE)
            channel_wait(link_wake_fd(attempt->link), POLLIN, FOREVER);
    }
    return true;
}

static bool check_walk(struct dump_snapshot *snapshot, struct error *error)
{
    struct attempt *attempt = &snapshot->attempt;
    if (attempt->walk.state == WALK_TOO_MANY_CLASSES)
        return error_set(error,
                         "%s has over %d classes, more than a snapshot holds; use dotnet-dump",
                         snapshot->runtime->process->name, WIRE_MAX_CLASSES - 1);
    return attempt->walk.state != WALK_STALLED ||
           (take_frames(attempt, NULL, error) &&
            error_set(error, "writing under %s has stalled; check that disk, or use -o",
                      snapshot->request.folder));
}

/* Why a live process is to be stopped once more; or NULL. */
static const char *find_flaw(struct dump_snapshot *snapshot)
{
    const struct attempt *attempt = &snapshot->attempt;
    if (attempt->gc_note || attempt->losses.is_moving)
        return "was collecting garbage";
    if (attempt->is_half_emitted)
        return "was emitting a class";
    if (attempt->may_be_stale || losses_have_objects(&attempt->losses))
        return "was making an object";
    if (losses_have_roots(&attempt->losses) && ++snapshot->doubts_of_roots < MAX_DOUBTS)
        return "was changing its roots";
    return NULL;
}

bool dump_snapshot_read(struct dump_snapshot *snapshot, int64_t deadline_ns,
                        enum dump_outcome *outcome, struct error *error)
{
    struct attempt *attempt = &snapshot->attempt;
    const char *name = snapshot->runtime->process->name, *flaw = "was collecting garbage";
    bool is_live = snapshot->request.is_live;
    if (!is_live || clr_gc_is_at_rest(snapshot->runtime->clr)) {
        attempt->walk.stream.deadline_ns = (uint64_t)deadline_ns;
        if (!read_heap(snapshot, error) || !check_walk(snapshot, error))
            return false;
        flaw = is_live ? find_flaw(snapshot) : NULL;
    }
    *outcome = agent_now() > (uint64_t)deadline_ns || attempt->walk.state == WALK_TOO_LONG
                   ? DUMP_TOO_LONG
               : flaw ? DUMP_TRY_AGAIN
                      : DUMP_READ;
    if (*outcome == DUMP_TOO_LONG)
        error_format(error, EXIT_FAILED,
                     "reading %s reached the pause limit and was abandoned; raise --max-pause",
                     name);
    else if (*outcome == DUMP_TRY_AGAIN)
        error_format(error, EXIT_FAILED, "%s %s when it was stopped; try again", name, flaw);
    attempt->walk.stream.deadline_ns = UINT64_MAX;
    return true;
}

/* --- Afterwards --- */

static void add_clause(struct text *note, const char *clause)
{
    if (!clause || !*clause)
        return;
    text_add(note, note->size ? "; " : "");
    text_add(note, clause);
}

static void send_rest(struct dump_snapshot *snapshot, uint64_t time_ns,
                      const struct dump_facts *facts)
{
    struct attempt *attempt = &snapshot->attempt;
    struct walk *walk = &attempt->walk;
    add_hook_parts(attempt);
    if (walk->stream.blocks)
        stream_drain(&walk->stream, walk->request.flags & TAKE_FULL, FOREVER);
    for (size_t size; (size = naming_take(&attempt->naming, snapshot->frames));)
        channel_send(attempt->socket, snapshot->frames, size, FOREVER);
    walk->summary.time_ns = time_ns;
    walk->summary.pause_ns = facts->pause_ns;
    walk->summary.working_set_bytes = facts->working_set_bytes;
    struct message message =
        message_begin(snapshot->frames, sizeof snapshot->frames, WIRE_SNAPSHOT);
    walk_describe(walk, &message);
    send_message(attempt, &message);
}

static void add_live_facts(struct intake *intake, const struct dump_facts *facts)
{
    memory_group_of(facts->live_process->pid, &intake->group);
    intake->gc_limit = gc_limit_of(facts->live_process, &intake->group);
    memory_intake_add_container(&intake->memory, &intake->group);
    intake->memory.figures.thread_count = facts->thread_count;
}

/* In a container that we share with the process, running out of memory may cost its life. */
static size_t conversion_budget(void)
{
    struct memory_group ours;
    memory_group_of(getpid(), &ours);
    int64_t share = memory_room(&ours) / 4;
    return share >= 0 && share < CONVERSION_BUDGET ? (size_t)share : CONVERSION_BUDGET;
}

bool dump_snapshot_store(struct dump_snapshot *snapshot, struct output *output,
                         const struct dump_facts *facts, struct snapshot *stored,
                         struct error *error)
{
    struct attempt *attempt = &snapshot->attempt;
    send_rest(snapshot, (uint64_t)(output->origin_ns + facts->time_ns), facts);
    char memory[sizeof stored->note];
    struct text note = text_begin(memory, sizeof memory);
    losses_describe(&attempt->losses, &note);
    add_clause(&note, facts->tags.note);
    add_clause(&note, attempt->gc_note);
    add_clause(&note,
               attempt->has_only_statics ? "with this runtime only statics are roots" : NULL);
    add_clause(&note, snapshot->runtime->process->note);
    add_clause(&note, dump_types_note(attempt->types));

    /* With no pid, it asks this machine nothing about the process. */
    struct intake intake;
    intake_init(&intake, output, link_spool(attempt->link), 0, conversion_budget());
    if (facts->live_process)
        add_live_facts(&intake, facts);
    intake.tags = facts->tags;
    intake.tags.note = note.chars;
    intake.tags.method = snapshot->request.is_live ? "ptrace" : "dump";
    bool ok = check_walk(snapshot, error) && take_frames(attempt, &intake, error) &&
              (intake.has_snapshot || link_malformed("snapshot", error));
    *stored = intake.snapshot;
    intake_free(&intake);
    return ok;
}
