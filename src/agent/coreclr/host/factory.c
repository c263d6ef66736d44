/* The library's one entry point, and the class factories that it hands to the runtime. */
#include <string.h>

#include "agent/coreclr/host/profiler.h"

struct factory {
    struct com_object object;
    enum agent_role role;
};

static hresult query_interface(struct factory *factory, const struct guid *id, void **object)
{
    (void)id;
    *object = factory;
    return COM_OK;
}

/* Factories are constant, so there is nothing to count or lock. */
static uint32_t keep(void)
{
    return 1;
}

static hresult create_instance(struct factory *factory, void *outer, const struct guid *id,
                               void **object)
{
    struct profiler *profiler = outer ? NULL : profiler_create(factory->role);
    if (!profiler)
        return COM_FAIL;
    hresult result = COM_CALL(&profiler->callbacks, UNKNOWN_QUERY_INTERFACE, id, object);
    COM_CALL(&profiler->callbacks, UNKNOWN_RELEASE);
    return result;
}

static const com_method factory_methods[] = {(com_method)query_interface, (com_method)keep,
                                             (com_method)keep, (com_method)create_instance,
                                             (com_method)keep};

static const struct factory factories[] = {
    {.object = {factory_methods}, .role = ROLE_MAIN},
    {.object = {factory_methods}, .role = ROLE_GUEST},
    {.object = {factory_methods}, .role = ROLE_FENCE},
};

AGENT_EXPORT hresult DllGetClassObject(const struct guid *class_id, const struct guid *id,
                                       const void **object);

hresult DllGetClassObject(const struct guid *class_id, const struct guid *id, const void **object)
{
    (void)id;
    for (size_t i = 0; i < sizeof factories / sizeof *factories; i++) {
        const unsigned char bytes[sizeof *class_id] = CLSID_BYTES(factories[i].role);
        if (memcmp(class_id, bytes, sizeof bytes) == 0) {
            *object = &factories[i];
            return COM_OK;
        }
    }
    return COM_FAIL;
}
