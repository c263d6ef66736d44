/* Changes the profiling API for every profiler that comes after it, and then declines to stay.
 * MEDDLER_VERSION is the major version that the runtime claims. MEDDLER_HIDES_DESCRIPTOR spoils the
 * mark at the start of its contract descriptor. With MEDDLER_REFUSES_REFERENCES, the API lists no
 * object's references; with MEDDLER_SLIPS_AT, none for the first object of that size. Each request
 * for a module's metadata, which converts it, is refused and adds a byte to the file MEDDLER_LOG.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "agent/coreclr/host/com.h"
#include "agent/system.h"
#include "clr/object.h"

#define CANCEL_ACTIVATION ((hresult)0x80131375)

static uint16_t version;
static int log_file;
static uint64_t slipping_size;
static hresult (*list_references)(struct com_object *, const uintptr_t *, void *, void *);

static hresult claim_version(struct com_object *info, void *instance, void *kind, uint16_t *major)
{
    (void)info, (void)instance, (void)kind;
    *major = version;
    return COM_OK;
}

static hresult refuse_metadata(void)
{
    return write(log_file, "x", 1) == 1 ? COM_FAIL : COM_NO_INTERFACE;
}

static hresult refuse(void)
{
    return COM_FAIL;
}

static hresult slip_once(struct com_object *info, const uintptr_t *object, void *visit,
                         void *context)
{
    if (((const struct method_table *)*object)->base_size != slipping_size)
        return list_references(info, object, visit, context);
    slipping_size = 0;
    return COM_OK;
}

static void overwrite(uintptr_t address, uintptr_t word)
{
    uintptr_t page = (uintptr_t)getpagesize();
    if (mprotect((void *)(address / page * page), page, PROT_READ | PROT_WRITE) != 0)
        abort();
    *(uintptr_t *)address = word;
}

static void replace(const struct com_object *info, enum info_slot slot, com_method method)
{
    overwrite((uintptr_t)&info->methods[slot], (uintptr_t)method);
}

static void hide_descriptor(const struct com_object *info)
{
    Dl_info runtime;
    if (!dladdr(info->methods, &runtime))
        abort();
    void *library = dlopen(runtime.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    overwrite((uintptr_t)dlsym(library, "DotNetRuntimeContractDescriptor"), 0);
}

static hresult meddle(struct com_object *self, const struct com_object *info)
{
    const char *claimed = getenv("MEDDLER_VERSION"), *log = getenv("MEDDLER_LOG");
    (void)self;
    if (claimed) {
        version = (uint16_t)agent_parse_number(claimed);
        replace(info, INFO_GET_RUNTIME_INFORMATION, (com_method)claim_version);
    }
    if (getenv("MEDDLER_HIDES_DESCRIPTOR"))
        hide_descriptor(info);
    if (getenv("MEDDLER_REFUSES_REFERENCES"))
        replace(info, INFO_ENUMERATE_OBJECT_REFERENCES, (com_method)refuse);
    const char *size = getenv("MEDDLER_SLIPS_AT");
    if (size) {
        slipping_size = agent_parse_number(size);
        list_references =
            (__typeof__(list_references))info->methods[INFO_ENUMERATE_OBJECT_REFERENCES];
        replace(info, INFO_ENUMERATE_OBJECT_REFERENCES, (com_method)slip_once);
    }
    if (log) {
        log_file = open(log, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
        replace(info, INFO_GET_MODULE_METADATA, (com_method)refuse_metadata);
    }
    return CANCEL_ACTIVATION;
}

static hresult succeed(void)
{
    return COM_OK;
}

/* It passes for the first two versions of the callbacks, which is the least that is accepted. */
static hresult query(struct com_object *self, const struct guid *id, struct com_object **object)
{
    *object = id->first == 0x176FBED1 || id->first == 0x8A8CC829 ? self : NULL;
    return *object ? COM_OK : COM_NO_INTERFACE;
}

static hresult create(void *factory, void *outer, const struct guid *id, struct com_object **object)
{
    static const com_method methods[] = {(com_method)query, (com_method)succeed,
                                         (com_method)succeed, (com_method)meddle};
    static struct com_object meddler = {methods};
    (void)factory, (void)outer, (void)id;
    *object = &meddler;
    return COM_OK;
}

AGENT_EXPORT hresult DllGetClassObject(void *class_id, void *id, struct com_object **object);

hresult DllGetClassObject(void *class_id, void *id, struct com_object **object)
{
    static const com_method methods[] = {(com_method)query, (com_method)succeed,
                                         (com_method)succeed, (com_method)create};
    static struct com_object factory = {methods};
    (void)class_id, (void)id;
    *object = &factory;
    return COM_OK;
}
