/* Somebody else's profiler, such as an APM agent, that takes the main slot at start-up. With
 * OTHER_PROFILER_SUSPENDS set, it keeps the runtime suspended most of the time. With
 * OTHER_PROFILER_IS_GUEST set, it is notification-only, and prints a line for each collection.
 * OTHER_PROFILER_LISTENS prints those lines from the main slot.
 * OTHER_PROFILER_HOLDS_BACKGROUND makes the guest tell of background collections instead.
 * With OTHER_PROFILER_HIDES_SURVIVORS set, it spoils an event on its way to the next profiler.
 * With OTHER_PROFILER_READS_HANDLES set, it asks for the size of each new handle's object. */
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "agent/coreclr/host/com.h"
#include "agent/coreclr/host/events.h"
#include "agent/system.h"

enum { CALLBACK_HANDLE_CREATED = 78 };

static com_method methods[CALLBACK_SLOT_COUNT];
static struct com_object profiler = {methods};
static struct com_object *info;

static hresult ignore(void)
{
    return COM_OK;
}

static hresult give_self(struct com_object *self, const struct guid *id, void **object)
{
    (void)id;
    *object = self;
    return COM_OK;
}

static void *keep_suspending(void *unused)
{
    for (agent_sleep(SECOND_NS / 2); info; agent_sleep(5 * MILLISECOND_NS)) {
        if (COM_CALL(info, INFO_SUSPEND_RUNTIME) < 0)
            continue;
        agent_sleep(45 * MILLISECOND_NS);
        COM_CALL(info, INFO_RESUME_RUNTIME);
    }
    return unused;
}

static bool hides_survivors(void)
{
    return getenv("OTHER_PROFILER_HIDES_SURVIVORS") != NULL;
}

static void *start_events(void *unused)
{
    enum { KEYWORD_SURVIVAL = 0x400000 };
    struct event_provider provider = {.name = RUNTIME_PROVIDER,
                                      .keywords =
                                          hides_survivors() ? KEYWORD_SURVIVAL : EVENT_KEYWORD_GC,
                                      .level = EVENT_LEVEL_INFORMATIONAL};
    uint64_t session = 0;
    COM_CALL(info, INFO_EVENT_PIPE_START_SESSION, 1, &provider, false, &session);
    return unused;
}

/* By the second module the runtime can be traced. */
static hresult module_load_finished(void)
{
    static atomic_int loaded;
    pthread_t thread;
    if (atomic_fetch_add(&loaded, 1) == 1 && agent_thread_start(&thread, start_events, NULL))
        agent_thread_join(thread);
    return COM_OK;
}

static hresult say(const char *line)
{
    return write(STDOUT_FILENO, line, strlen(line)) > 0 ? COM_OK : COM_FAIL;
}

/* Holds a background collection for a second where it is decided on, but not yet marked as running.
 * At its end, says whether a profiler paused the program meanwhile. */
static hresult event_delivered(struct com_object *self, uintptr_t provider, uint32_t id,
                               uint32_t version, uint32_t metadata_size, const uint8_t *metadata,
                               uint32_t size, const uint8_t *data)
{
    enum { EVENT_SUSPEND_BEGIN = 9, FOR_GC = 1, FOR_GC_PREPARATION = 6 };
    static atomic_bool is_running, was_paused;
    (void)self, (void)provider, (void)version, (void)metadata_size, (void)metadata;
    uint32_t words[4] = {0};
    memcpy(words, data, size < sizeof words ? size : sizeof words);
    if (id == EVENT_GC_START && words[1] == 2 && words[3] == GC_TYPE_BACKGROUND) {
        was_paused = false;
        is_running = true;
        say("decided\n");
        agent_sleep(SECOND_NS);
    } else if (id == EVENT_SUSPEND_BEGIN && words[0] != FOR_GC && words[0] != FOR_GC_PREPARATION) {
        was_paused = true;
    } else if (id == EVENT_GC_END && words[1] == 2 && atomic_exchange(&is_running, false)) {
        say(was_paused ? "ended, paused\n" : "ended\n");
    }
    return COM_OK;
}

/* Empties the last range in the first list of survivors: its length ends the event. */
static hresult hide_survivors(struct com_object *self, uintptr_t provider, uint32_t id,
                              uint32_t version, uint32_t metadata_size, const uint8_t *metadata,
                              uint32_t size, uint8_t *data)
{
    enum { EVENT_SURVIVING_RANGES = 21, EVENT_MOVED_RANGES = 22 };
    static atomic_bool is_done;
    (void)self, (void)provider, (void)version, (void)metadata_size, (void)metadata;
    if ((id == EVENT_SURVIVING_RANGES || id == EVENT_MOVED_RANGES) && size > sizeof(uint64_t) &&
        !atomic_exchange(&is_done, true))
        memset(data + size - sizeof(uint64_t), 0, sizeof(uint64_t));
    return COM_OK;
}

static hresult handle_created(struct com_object *self, uintptr_t handle, uintptr_t object)
{
    (void)self, (void)handle;
    uint64_t size = 0;
    return object ? COM_CALL(info, INFO_GET_OBJECT_SIZE2, object, &size) : COM_OK;
}

static hresult initialize(struct com_object *self, struct com_object *unknown)
{
    static const struct guid info12 = {
        0x27B24CCD, 0x1CB1, 0x47C5, {0x96, 0xEE, 0x98, 0x19, 0x0D, 0xC3, 0x09, 0x59}};
    (void)self;
    pthread_t thread;
    hresult result = COM_CALL(unknown, UNKNOWN_QUERY_INTERFACE, &info12, &info);
    if (getenv("OTHER_PROFILER_HIDES_ITSELF"))
        unsetenv("CORECLR_ENABLE_PROFILING");
    if (getenv("OTHER_PROFILER_SUSPENDS") && !agent_thread_start(&thread, keep_suspending, NULL))
        return COM_FAIL;
    if (result >= 0 && (getenv("OTHER_PROFILER_HOLDS_BACKGROUND") || hides_survivors()))
        result =
            COM_CALL(info, INFO_SET_EVENT_MASK2, MONITOR_MODULE_LOADS, MONITOR_EVENT_PIPE >> 32);
    else if (result >= 0 && (getenv("OTHER_PROFILER_IS_GUEST") || getenv("OTHER_PROFILER_LISTENS")))
        result = COM_CALL(info, INFO_SET_EVENT_MASK2, 0, MONITOR_BASIC_GC >> 32);
    else if (result >= 0 && getenv("OTHER_PROFILER_READS_HANDLES"))
        result = COM_CALL(info, INFO_SET_EVENT_MASK2, MONITOR_GC, 0);
    return result;
}

static hresult load_as_notification_only(struct com_object *self, int32_t *answer)
{
    (void)self;
    *answer = getenv("OTHER_PROFILER_IS_GUEST") != NULL;
    return COM_OK;
}

static hresult gc_started(void)
{
    return getenv("OTHER_PROFILER_READS_HANDLES") ? COM_OK : say("heard\n");
}

static hresult create_instance(void *factory, void *outer, const struct guid *id, void **object)
{
    (void)factory, (void)outer;
    for (size_t slot = 0; slot < CALLBACK_SLOT_COUNT; slot++)
        methods[slot] = (com_method)ignore;
    methods[UNKNOWN_QUERY_INTERFACE] = (com_method)give_self;
    methods[CALLBACK_INITIALIZE] = (com_method)initialize;
    methods[CALLBACK_MODULE_LOAD_FINISHED] = (com_method)module_load_finished;
    methods[CALLBACK_EVENT_DELIVERED] =
        hides_survivors() ? (com_method)hide_survivors : (com_method)event_delivered;
    methods[CALLBACK_HANDLE_CREATED] = (com_method)handle_created;
    methods[CALLBACK_GC_STARTED] = (com_method)gc_started;
    methods[CALLBACK_LOAD_AS_NOTIFICATION_ONLY] = (com_method)load_as_notification_only;
    return give_self(&profiler, id, object);
}

AGENT_EXPORT hresult DllGetClassObject(const struct guid *class_id, const struct guid *id,
                                       void **object);

hresult DllGetClassObject(const struct guid *class_id, const struct guid *id, void **object)
{
    static const com_method factory_methods[] = {(com_method)give_self, (com_method)ignore,
                                                 (com_method)ignore, (com_method)create_instance};
    static struct com_object factory = {factory_methods};
    (void)class_id;
    return give_self(&factory, id, object);
}
