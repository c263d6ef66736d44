/* Somebody else's profiler, such as an APM agent, that takes the main slot at start-up. With
 * OTHER_PROFILER_SUSPENDS set, it keeps the runtime suspended most of the time. With
 * OTHER_PROFILER_IS_GUEST set, it is notification-only, and prints a line for each collection. */
#include <stdlib.h>
#include <unistd.h>

#include "agent/coreclr/com.h"
#include "agent/system.h"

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

static hresult initialize(struct com_object *self, struct com_object *unknown)
{
    static const struct guid info12 = {
        0x27B24CCD, 0x1CB1, 0x47C5, {0x96, 0xEE, 0x98, 0x19, 0x0D, 0xC3, 0x09, 0x59}};
    (void)self;
    pthread_t thread;
    hresult result = COM_CALL(unknown, UNKNOWN_QUERY_INTERFACE, &info12, &info);
    if (getenv("OTHER_PROFILER_SUSPENDS") && !agent_thread_start(&thread, keep_suspending, NULL))
        return COM_FAIL;
    if (result >= 0 && getenv("OTHER_PROFILER_IS_GUEST"))
        result = COM_CALL(info, INFO_SET_EVENT_MASK2, 0, MONITOR_BASIC_GC >> 32);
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
    return write(STDOUT_FILENO, "heard\n", 6) == 6 ? COM_OK : COM_FAIL;
}

static hresult create_instance(void *factory, void *outer, const struct guid *id, void **object)
{
    (void)factory, (void)outer;
    for (size_t slot = 0; slot < CALLBACK_SLOT_COUNT; slot++)
        methods[slot] = (com_method)ignore;
    methods[UNKNOWN_QUERY_INTERFACE] = (com_method)give_self;
    methods[CALLBACK_INITIALIZE] = (com_method)initialize;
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
