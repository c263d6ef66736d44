#include "agent/malloc/survey.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "agent/child.h"
#include "wire/malloc.h"

enum { OWN_ATTEMPTS = 4 };

/* Shared with the child. */
struct malloc_survey {
    struct libraries libraries;
    struct address_range gc_heap;
    bool has_run;
    const char *why_no_child, *why_no_owners;

    enum walk_outcome outcome;
    uint64_t free_bytes, scattered_bytes;
    bool has_owners;
    struct tally *owners;
    size_t size_count;
    struct size_row sizes[WIRE_MAX_MALLOC_SIZES];
};

struct malloc_survey *malloc_survey_open(void)
{
    struct malloc_survey *survey = agent_map_shared(sizeof *survey);
    if (!survey)
        return NULL;
    survey->owners = tallies_create();
    if (!survey->owners) {
        malloc_survey_close(survey);
        return NULL;
    }
    libraries_read(&survey->libraries);
    return survey;
}

void malloc_survey_close(struct malloc_survey *survey)
{
    if (survey)
        tallies_destroy(survey->owners);
    agent_unmap(survey, sizeof *survey);
}

void malloc_survey_skip(struct malloc_survey *survey, struct address_range gc_heap)
{
    survey->gc_heap = gc_heap;
}

/* --- In the child --- */

static void count_chunks(struct malloc_survey *survey, const struct malloc_heap *heap,
                         struct size_table *sizes)
{
    uint64_t free_bytes = 0, scattered_bytes = 0;
    for (size_t i = 0; i < heap->segment_count; i++) {
        struct segment *segment = &heap->segments[i];
        struct chunk all = {segment, segment->first_chunk, segment->end - segment->first_chunk};
        uint64_t bytes = pages_resident_bytes(heap, all);
        free_bytes += bytes;
        if (segment->arena == heap->main_arena &&
            (segment->end <= heap->break_area.start || segment->start >= heap->break_area.end))
            scattered_bytes += bytes;
    }
    for (struct chunk chunk = {0}; chunks_next(heap, &chunk);) {
        free_bytes -= pages_resident_bytes(heap, chunk);
        struct size_row *row = sizes_row(sizes, chunk.size);
        if (row)
            row->count++;
    }
    survey->free_bytes = free_bytes;
    survey->scattered_bytes = scattered_bytes;
    survey->size_count = sizes_pick(sizes, survey->sizes, WIRE_MAX_MALLOC_SIZES);
}

void malloc_survey_run(struct malloc_survey *survey, const struct object_source *objects,
                       const char *why_no_owners)
{
    if (survey->libraries.other_malloc[0])
        return;
    survey->has_run = true;
    survey->outcome = MALLOC_NOT_WALKED;
    survey->why_no_owners = objects ? "the search for them ended early" : why_no_owners;
    uint64_t size = malloc_workspace_size(anonymous_memory());
    uintptr_t workspace = (uintptr_t)agent_map(size);
    struct malloc_heap heap = {.libraries = &survey->libraries,
                               .gc_heap = survey->gc_heap,
                               .workspace = {workspace, workspace ? workspace + size : 0},
                               .workspace_used_to = workspace,
                               .page_bits = (unsigned)__builtin_ctz((unsigned)getpagesize())};
    struct size_table *sizes = sizes_create(&heap);
    if (!sizes || !pages_read_mappings(&heap) || !arenas_find_segments(&heap) ||
        !chunks_mark_used(&heap) || !caches_release(&heap)) {
        survey->outcome = heap.outcome;
        return;
    }
    count_chunks(survey, &heap, sizes);
    /* What we have so far stands, even if the child is killed. */
    atomic_signal_fence(memory_order_seq_cst);
    survey->outcome = MALLOC_WALKED;
    if (!objects || !owners_find(&heap, objects, sizes, survey->owners))
        return;
    for (size_t i = 0; i < survey->size_count; i++)
        survey->sizes[i].owned_count = sizes_row(sizes, survey->sizes[i].size)->owned_count;
    atomic_signal_fence(memory_order_seq_cst);
    survey->has_owners = true;
}

/* --- In the target --- */

bool malloc_survey_is_torn(const struct malloc_survey *survey)
{
    return survey && survey->outcome == MALLOC_TORN;
}

/* Returns why there was no child, or NULL. */
static const char *run_in_own_child(struct session *session, struct walk *walk,
                                    const char *why_no_owners)
{
    struct malloc_survey *survey = walk->malloc_survey;
    const struct take_request *request = &walk->request;
    static const char forbidden[] = "the process may not fork";
    if (!child_has_room(request))
        return WIRE_NOTE_NO_ROOM_TO_FORK;
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return forbidden;
    uint64_t start_ns = agent_now();
    pid_t pid = child_clone();
    if (pid == 0) {
        child_settle(ends[1], request);
        /* This thread waits for it, and so ends first only when the process does. */
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        malloc_survey_run(survey, NULL, why_no_owners);
        _exit(0);
    }
    /* A thread that writes to memory meanwhile waits for the fork. */
    if (walk->summary.pause_ns != WIRE_UNMEASURED)
        walk->summary.pause_ns += (int64_t)(agent_now() - start_ns);
    close(ends[1]);
    if (pid > 0) {
        /* Until the child ends or the recorder goes. */
        struct pollfd sources[] = {{.fd = ends[0], .events = POLLIN},
                                   {.fd = session->socket, .events = POLLRDHUP}};
        while (poll(sources, 2, -1) < 0 && errno == EINTR)
            continue;
        child_end(pid);
    }
    close(ends[0]);
    return pid > 0 ? NULL : forbidden;
}

/* Each fork adds to the snapshot's pause. */
static bool has_time_to_repeat(const struct walk *walk)
{
    uint64_t limit_ns = walk->request.max_pause_ns;
    uint64_t pause_ns = walk->summary.pause_ns > 0 ? (uint64_t)walk->summary.pause_ns : 0;
    return !limit_ns || pause_ns + anonymous_memory() / FORK_BYTES_PER_NS <= limit_ns;
}

void malloc_survey_complete(struct session *session, struct walk *walk)
{
    struct malloc_survey *survey = walk->malloc_survey;
    if (survey->libraries.other_malloc[0])
        return;
    const char *why_no_owners = survey->has_run
                                    ? "the walk had to be repeated after the pause"
                                    : "this runtime's objects cannot be read in a forked child";
    for (int attempt = 0; attempt < OWN_ATTEMPTS && !survey->why_no_child; attempt++)
        if (!survey->has_run || (malloc_survey_is_torn(survey) && has_time_to_repeat(walk)))
            survey->why_no_child = run_in_own_child(session, walk, why_no_owners);
}

static const char *why_not_walked(const struct malloc_survey *survey)
{
    if (survey->why_no_child)
        return survey->why_no_child;
    switch (survey->outcome) {
    case MALLOC_TORN:
        return "in each attempt a thread was changing it, or it did not add up to glibc's totals";
    case MALLOC_UNKNOWN:
        return "it is not laid out as in the versions of glibc that heapdb knows, or is corrupt";
    case MALLOC_TOO_LARGE:
        return "the walk would need more memory than it is allowed";
    case MALLOC_UNREADABLE:
        return "the process may not look at its own mappings";
    default:
        return "the forked child ended early";
    }
}

static void explain(const struct malloc_survey *survey, char *note, size_t capacity)
{
    if (survey->libraries.other_malloc[0])
        snprintf(note, capacity, WIRE_NOTE_NOT_WALKED "malloc comes from %s, not from glibc",
                 survey->libraries.other_malloc);
    else if (survey->outcome != MALLOC_WALKED)
        snprintf(note, capacity, WIRE_NOTE_NOT_WALKED "%s", why_not_walked(survey));
    else if (!survey->has_owners)
        snprintf(note, capacity, "the owners of malloc's chunks are not known: %s",
                 survey->why_no_owners);
}

bool malloc_survey_send(const struct malloc_survey *survey, struct session *session)
{
    char note[256] = "";
    explain(survey, note, sizeof note);
    bool is_walked = survey->outcome == MALLOC_WALKED;
    struct message message = session_message(session, WIRE_MALLOC);
    message_text(&message, note);
    message_maybe(&message, is_walked ? (int64_t)survey->free_bytes : WIRE_UNMEASURED);
    message_u(&message, is_walked ? survey->scattered_bytes : 0);
    message_u(&message, is_walked ? survey->size_count : 0);
    for (size_t i = 0; is_walked && i < survey->size_count; i++) {
        const struct size_row *row = &survey->sizes[i];
        message_u(&message, row->size);
        message_u(&message, row->count);
        message_maybe(&message, survey->has_owners ? (int64_t)(row->count - row->owned_count)
                                                   : WIRE_UNMEASURED);
    }
    uint32_t limit = survey->has_owners ? class_table_limit(session->classes) : 0;
    for (uint32_t number = 1; number < limit; number++) {
        if (!survey->owners[number].count)
            continue;
        message_u(&message, number);
        message_u(&message, survey->owners[number].count);
        message_u(&message, survey->owners[number].bytes);
    }
    return session_send(session, &message);
}
