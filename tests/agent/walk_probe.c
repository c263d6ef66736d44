/* Takes the place of follower_list.c in a test build of the agent. Under `record --every-gc` it
 * asks for walks from places that no command can reach, and reports each outcome as a notice.
 * With WALK_PROBE_SEARCHES set, it first looks for the GC's regions that many times. */
#include <stdio.h>
#include <stdlib.h>

#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/runtime_library.h"
#include "agent/coreclr/snapshot/capture.h"

struct probe {
    struct session *session;
    atomic_bool has_asked, has_answer;
    char answer[512];
};

static void try_census(struct session *session, const char *place, char *outcome, size_t capacity)
{
    struct walk walk;
    struct capture capture = {.profiler = session->context, .session = session, .walk = &walk};
    unsigned long long objects = 0;
    bool is_walked = walk_open(&walk, session->classes, -1, &(struct take_request){0}) &&
                     heap_walk_open(&capture.heap, capture.profiler, &walk) &&
                     capture_while_suspended(&capture) && capture.is_walked;
    for (uint32_t number = 1; is_walked && number < class_table_limit(walk.classes); number++)
        objects += walk.tallies[number].count;
    if (is_walked)
        snprintf(outcome, capacity, "%s: %llu objects", place, objects);
    else
        snprintf(outcome, capacity, "%s: %s", place, session->failure_text);
    heap_walk_close(&capture.heap);
    walk_close(&walk);
}

static void search_for_regions(struct session *session, uint64_t searches)
{
    unsigned long long found = 0;
    for (uint64_t i = 0; i < searches; i++) {
        const struct profiler *profiler = session->context;
        struct clr_layout layout = profiler->layout;
        /* The descriptor was read at the start and is constant; parsing it would take most of the
         * time. */
        layout.descriptor = 0;
        runtime_library_add_gc(&layout, profiler->info);
        found += clr_knows(&layout, PART_REGIONS);
    }
    char outcome[64];
    snprintf(outcome, sizeof outcome, "regions found: %llu", found);
    session_notice(session, outcome);
}

static bool open_probe(void *state, struct profiler *profiler, struct session *session)
{
    struct probe *probe = state;
    probe->session = session;
    const char *searches = getenv("WALK_PROBE_SEARCHES");
    if (searches)
        search_for_regions(session, agent_parse_number(searches));
    char first[512], second[512];
    if (suspension_enter(profiler) != SUSPENSION_HELD)
        return false;
    try_census(session, "in our suspension", first, sizeof first);
    /* The runtime would refuse this one if the first had ended the suspension. */
    try_census(session, "still in it", second, sizeof second);
    suspension_leave(profiler);
    session_notice(session, first);
    session_notice(session, second);
    return masks_set(profiler, &all_followers, MONITOR_BASIC_GC);
}

static void on_gc_started(void *state, int generation)
{
    (void)generation;
    struct probe *probe = state;
    if (atomic_exchange(&probe->has_asked, true))
        return;
    try_census(probe->session, "in a GC callback", probe->answer, sizeof probe->answer);
    atomic_store(&probe->has_answer, true);
}

static void report(void *state)
{
    struct probe *probe = state;
    if (atomic_exchange(&probe->has_answer, false))
        session_notice(probe->session, probe->answer);
}

static const struct follower probe_follower = {.flags = FOLLOW_EVERY_GC,
                                               .state_size = sizeof(struct probe),
                                               .open = open_probe,
                                               .tick = report,
                                               .gc_started = on_gc_started};

const struct follower *const all_followers[FOLLOWER_COUNT] = {&probe_follower, &tracing_follower};
