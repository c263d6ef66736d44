#include "agent/coreclr/snapshot/fork_walk.h"

#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/child.h"
#include "agent/coreclr/snapshot/native_owners.h"

/* In place of a pid, while a child is being started or ended. */
enum { CHANGING = -1 };

struct fork_result {
    bool is_complete;
    bool is_lost;
    uint32_t flags; /* of the summary */
    int64_t free_bytes;
    const char *note;
};

/* --- In the child, which has one thread, and so calls nothing that may take a lock --- */

static _Noreturn void run_child(int socket, struct fork_result *result, struct heap_walk *heap,
                                bool (*walk_heap)(struct heap_walk *heap))
{
    struct walk *walk = heap->walk;
    child_settle(socket, &walk->request);
    walk_restart_on(walk, 0);
    bool is_walked = walk_heap(heap);
    result->is_lost = heap->is_lost;
    result->flags = walk->summary.flags;
    result->free_bytes = walk->summary.free_bytes;
    result->note = heap->note;
    result->is_complete = is_walked && (!walk->stream.blocks ||
                                        stream_drain(&walk->stream, true, SESSION_PATIENCE_MS));
    if (result->is_complete && walk->malloc_survey)
        native_owners_survey(heap);
    _exit(0);
}

/* --- In the target --- */

bool fork_walk_start(struct fork_walk *child, struct heap_walk *heap,
                     bool (*walk_heap)(struct heap_walk *heap))
{
    heap->walk->lacked_room_to_fork = !child_has_room(&heap->walk->request);
    int ends[2];
    if (heap->walk->lacked_room_to_fork ||
        socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return false;
    struct fork_result *result = agent_map_shared(sizeof *result);
    atomic_store(child->running, CHANGING);
    pid_t pid = result ? child_clone() : -1;
    if (pid == 0)
        run_child(ends[1], result, heap, walk_heap);
    atomic_store(child->running, pid > 0 ? pid : 0);
    close(ends[1]);
    if (pid < 0) {
        close(ends[0]);
        agent_unmap(result, sizeof *result);
        return false;
    }
    *child = (struct fork_walk){
        .pid = pid, .running = child->running, .socket = ends[0], .result = result};
    return true;
}

/* Passes on whole frames only, so that a child that dies does not garble the connection. */
static bool relay_frame(int socket, struct session *session)
{
    struct wire_header header;
    if (!channel_receive(socket, &header, sizeof header, SESSION_PATIENCE_MS) ||
        header.size > STREAM_BLOCK_SIZE)
        return false;
    memcpy(session->scratch, &header, sizeof header);
    return channel_receive(socket, session->scratch + sizeof header, header.size,
                           SESSION_PATIENCE_MS) &&
           session_send_frames(session, session->scratch, sizeof header + header.size);
}

/* Until the child ends or the recorder goes. */
static void relay(int socket, struct session *session)
{
    for (;;) {
        struct pollfd sources[] = {{.fd = socket, .events = POLLIN},
                                   {.fd = session->socket, .events = POLLRDHUP}};
        if (poll(sources, 2, -1) < 0 && errno != EINTR)
            return;
        if (sources[1].revents || (sources[0].revents && !relay_frame(socket, session)))
            return;
    }
}

void fork_walk_cut_short(_Atomic pid_t *running, uint64_t patience_ns)
{
    uint64_t start = agent_now();
    for (pid_t pid = 0; (pid = atomic_load(running)); agent_sleep(MILLISECOND_NS)) {
        if (pid == CHANGING || agent_now() - start < patience_ns ||
            !atomic_compare_exchange_strong(running, &pid, CHANGING))
            continue;
        child_end(pid);
        atomic_store(running, 0);
        return;
    }
}

bool fork_walk_finish(struct fork_walk *child, struct session *session, struct heap_walk *heap)
{
    struct walk *walk = heap->walk;
    /* Statics and stacks were read before the fork. */
    bool has_roots = walk->stream.state == STREAM_OK;
    if (session_drain_walk(session, walk, has_roots) && has_roots)
        relay(child->socket, session);
    bool is_complete = child->result->is_complete && has_roots && !session->is_broken;
    walk->summary.flags |= child->result->flags;
    walk->summary.free_bytes = child->result->free_bytes;
    heap->is_lost = child->result->is_lost;
    heap->note = child->result->note;

    fork_walk_cut_short(child->running, 0);
    close(child->socket);
    agent_unmap(child->result, sizeof *child->result);
    return is_complete ||
           session_fail(
               session, FAILURE_OTHER,
               "the forked walk ended early, for lack of memory or because the target unloaded "
               "an assembly or ended; try %s",
               (walk->request.flags & (TAKE_FORK | TAKE_NATIVE)) == TAKE_FORK ? "without --fork"
                                                                              : "again");
}
