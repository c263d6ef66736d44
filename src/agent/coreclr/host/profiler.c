/* The life of a profiler: creation, attach or start-up, detach or shutdown. */
#include "agent/coreclr/host/profiler.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "agent/channel.h"
#include "agent/checkpoints.h"
#include "agent/coreclr/host/guest_count.h"
#include "agent/coreclr/host/runtime_library.h"
#include "agent/coreclr/host/turns.h"
#include "agent/coreclr/snapshot/fork_walk.h"
#include "agent/coreclr/snapshot/method.h"

/* The recorder connects as soon as its attach request returns. */
enum { CONNECT_TIMEOUT_MS = 10000 };
/* How soon the runtime may check that our callbacks have ended; it waits 300 ms at least. */
enum { DETACH_CHECK_MS = 10 };
#define SHUTDOWN_PATIENCE_NS (4 * SECOND_NS)

static const struct guid callback_ids[] = {
    {0x00000000, 0x0000, 0x0000, {0xC0, 0x00, 0x00, 0x00, 0x00, 0x00, 0x00, 0x46}},
    {0x176FBED1, 0xA55C, 0x4796, {0x98, 0xCA, 0xA9, 0xDA, 0x0E, 0xF8, 0x83, 0xE7}},
    {0x8A8CC829, 0xCCF2, 0x49FE, {0xBB, 0xAE, 0x0F, 0x02, 0x22, 0x28, 0x07, 0x1A}},
    {0x4FD2ED52, 0x7731, 0x4B8D, {0x94, 0x69, 0x03, 0xD2, 0xCC, 0x30, 0x86, 0xC5}},
    {0x7B63B2E3, 0x107D, 0x4D48, {0xB2, 0xF6, 0xF6, 0x1E, 0x22, 0x94, 0x70, 0xD2}},
    {0x8DFBA405, 0x8C9F, 0x45F8, {0xBF, 0xFA, 0x83, 0xB1, 0x4C, 0xEF, 0x78, 0xB5}},
    {0xFC13DF4B, 0x4448, 0x4F4F, {0x95, 0x0C, 0xBA, 0x8D, 0x19, 0xD0, 0x0C, 0x36}},
    {0xF76A2DBA, 0x1D52, 0x4539, {0x86, 0x6C, 0x2A, 0xA5, 0x18, 0xF9, 0xEF, 0xC3}},
    {0x5BED9B15, 0xC079, 0x4D47, {0xBF, 0xE2, 0x21, 0x5A, 0x14, 0x0C, 0x07, 0xE0}},
    {0x27583EC3, 0xC8F5, 0x482F, {0x80, 0x52, 0x19, 0x4B, 0x8C, 0xE4, 0x70, 0x5A}},
    {0xCEC5B60E, 0xC69C, 0x495F, {0x87, 0xF6, 0x84, 0xD2, 0x8E, 0xE1, 0x6F, 0xFB}},
    {0x42350846, 0xAAED, 0x47F7, {0xB1, 0x28, 0xFD, 0x0C, 0x98, 0x88, 0x1C, 0xDE}},
};

/* Versions of ICorProfilerInfo. */
enum { NEWEST_INFO = 15, INFO_WITH_HEAP_WALK = 15, INFO_WITH_FROZEN_HEAP = 14 };
static const struct guid info_ids_newest_first[] = {
    {0xB446462D, 0xBD22, 0x41DD, {0x87, 0x2D, 0xDC, 0x71, 0x4C, 0x49, 0xEB, 0x56}},
    {0xF460E352, 0xD76D, 0x4FE9, {0x83, 0x5F, 0xF6, 0xAF, 0x9D, 0x6E, 0x86, 0x2D}},
    {0x6E6C7EE2, 0x0701, 0x4EC2, {0x9D, 0x29, 0x2E, 0x87, 0x33, 0xB6, 0x69, 0x34}},
    {0x27B24CCD, 0x1CB1, 0x47C5, {0x96, 0xEE, 0x98, 0x19, 0x0D, 0xC3, 0x09, 0x59}},
};

static uint32_t add_reference(struct profiler *profiler)
{
    return (uint32_t)atomic_fetch_add(&profiler->references, 1) + 1;
}

static uint32_t release(struct profiler *profiler)
{
    int left = atomic_fetch_sub(&profiler->references, 1) - 1;
    if (left > 0)
        return (uint32_t)left;
    guest_count_restore(profiler);
    turn_end(profiler->detach_turn);
    if (profiler->listener >= 0)
        close(profiler->listener);
    modules_close(&profiler->modules);
    agent_unmap(profiler, sizeof *profiler);
    return 0;
}

static hresult query_interface(struct profiler *profiler, const struct guid *id, void **object)
{
    *object = NULL;
    for (size_t i = 0; i < sizeof callback_ids / sizeof *callback_ids; i++) {
        if (memcmp(id, &callback_ids[i], sizeof *id) == 0) {
            add_reference(profiler);
            *object = profiler;
            return COM_OK;
        }
    }
    return COM_NO_INTERFACE;
}

static hresult meet_runtime(struct profiler *profiler, struct com_object *unknown)
{
    size_t count = sizeof info_ids_newest_first / sizeof *info_ids_newest_first;
    for (size_t i = 0; i < count && !profiler->info; i++) {
        COM_CALL(unknown, UNKNOWN_QUERY_INTERFACE, &info_ids_newest_first[i], &profiler->info);
        profiler->api_walks_heap = NEWEST_INFO - i >= INFO_WITH_HEAP_WALK;
        profiler->api_has_frozen_heap = NEWEST_INFO - i >= INFO_WITH_FROZEN_HEAP;
    }
    if (!profiler->info)
        return COM_FAIL;
    uint16_t major = 0, minor = 0, patch = 0;
    COM_CALL(profiler->info, INFO_GET_RUNTIME_INFORMATION, NULL, NULL, &major, &minor, &patch, NULL,
             0, NULL, NULL);
    snprintf(profiler->version, sizeof profiler->version, "%u.%u.%u", major, minor, patch);
    runtime_library_open_layout(&profiler->layout, profiler->info, major);
    profiler->modules.info = profiler->info;
    profiler->types =
        (struct type_source){.layout = &profiler->layout, .queries = &api_type_queries};
    return guest_count_raise(profiler) ? COM_OK : (hresult)RENDEZVOUS_UNKNOWN_RUNTIME;
}

static hresult initialize(struct profiler *profiler, struct com_object *unknown)
{
    if (profiler->role != ROLE_GUEST || meet_runtime(profiler, unknown) < 0)
        return COM_FAIL;
    /* The listener starts later, when the runtime can be suspended: see callbacks.c. */
    checkpoints_add("RuntimeInit");
    profiler->is_resident = true;
    profiler->options = agent_options_read(NULL);
    /* Our threads outlive the runtime's reference. */
    add_reference(profiler);
    followers_prepare(profiler);
    return masks_set(profiler, profiler, MONITOR_MODULE_LOADS) ? COM_OK : COM_FAIL;
}

static hresult shut_down(struct profiler *profiler)
{
    /* EventPipe has ended, so only a forked walk is still safe. */
    atomic_store(&profiler->is_shutting_down, true);
    if (profiler->is_resident)
        resident_exit(method_at_exit(profiler));
    atomic_store(&profiler->has_shut_down, true);
    /* Keep the profiler, and let a snapshot in progress end, before the runtime is torn down. */
    add_reference(profiler);
    fork_walk_cut_short(&profiler->forked_child, 0);
    for (uint64_t start = agent_now(); agent_now() - start < SHUTDOWN_PATIENCE_NS;
         agent_sleep(MILLISECOND_NS)) {
        if (agent_try_lock(&profiler->take_lock)) {
            pthread_mutex_unlock(&profiler->take_lock);
            break;
        }
    }
    return COM_OK;
}

static void detach(struct profiler *profiler)
{
    /* The runtime crashes on the detach of a guest that it passes over, so such a one stays. */
    if (profiler->role == ROLE_GUEST && !atomic_load(&profiler->is_shutting_down) &&
        !events_are_heard(profiler))
        return;
    profiler->detach_turn = turn_await(TURN_TO_DETACH);
    if (!atomic_load(&profiler->is_shutting_down))
        COM_CALL(profiler->info, INFO_REQUEST_PROFILER_DETACH, DETACH_CHECK_MS);
}

static void *serve_and_detach(void *argument)
{
    struct profiler *profiler = argument;
    int socket = -1;
    if (profiler->role != ROLE_FENCE) {
        method_prepare(profiler);
        socket = channel_accept(profiler->listener, CONNECT_TIMEOUT_MS);
    }
    struct session *session =
        socket >= 0 ? session_create(socket, &coreclr_runtime, profiler, NULL) : NULL;
    if (session) {
        /* Background GC is off for as long as we hold the main slot. */
        session->is_brief = profiler->role == ROLE_MAIN;
        session_run(session);
        session_destroy(session);
    }
    detach(profiler);
    return NULL;
}

static hresult initialize_for_attach(struct profiler *profiler, struct com_object *unknown,
                                     const char *socket_name, uint32_t name_size)
{
    if (!socket_name || !memchr(socket_name, '\0', name_size))
        return COM_FAIL;
    hresult result = meet_runtime(profiler, unknown);
    if (result < 0)
        return result;
    profiler->listener = channel_listen(socket_name);
    if (profiler->listener < 0 || !masks_set(profiler, profiler, MONITOR_MODULE_LOADS))
        return COM_FAIL;
    return profiler->role == ROLE_GUEST ? COM_OK : background_gc_turn_off(profiler);
}

static hresult attach_complete(struct profiler *profiler)
{
    profiler->has_thread = agent_thread_start(&profiler->thread, serve_and_detach, profiler);
    if (!profiler->has_thread)
        COM_CALL(profiler->info, INFO_REQUEST_PROFILER_DETACH, DETACH_CHECK_MS);
    return COM_OK;
}

static hresult detach_succeeded(struct profiler *profiler)
{
    /* The library is unloaded next, so none of our code may still be running. */
    if (profiler->has_thread)
        agent_thread_join(profiler->thread);
    return COM_OK;
}

static hresult load_as_notification_only(struct profiler *profiler, int32_t *answer)
{
    *answer = profiler->role == ROLE_GUEST;
    return COM_OK;
}

static hresult ignore(void)
{
    return COM_OK;
}

struct profiler *profiler_create(enum agent_role role)
{
    /* The pages come zeroed, which is also how every mutex in them starts. */
    struct profiler *profiler = agent_map(sizeof *profiler);
    if (!profiler)
        return NULL;
    com_method *methods = profiler->callback_methods;
    profiler->callbacks.methods = methods;
    profiler->references = 1;
    profiler->role = role;
    profiler->listener = profiler->detach_turn = -1;

    for (size_t slot = 0; slot < CALLBACK_SLOT_COUNT; slot++)
        methods[slot] = (com_method)ignore;
    followers_install(methods);
    callbacks_install(methods);
    methods[UNKNOWN_QUERY_INTERFACE] = (com_method)query_interface;
    methods[UNKNOWN_ADD_REF] = (com_method)add_reference;
    methods[UNKNOWN_RELEASE] = (com_method)release;
    methods[CALLBACK_INITIALIZE] = (com_method)initialize;
    methods[CALLBACK_SHUTDOWN] = (com_method)shut_down;
    methods[CALLBACK_INITIALIZE_FOR_ATTACH] = (com_method)initialize_for_attach;
    methods[CALLBACK_ATTACH_COMPLETE] = (com_method)attach_complete;
    methods[CALLBACK_DETACH_SUCCEEDED] = (com_method)detach_succeeded;
    methods[CALLBACK_LOAD_AS_NOTIFICATION_ONLY] = (com_method)load_as_notification_only;
    return profiler;
}
