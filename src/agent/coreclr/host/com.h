/* The few COM types and slots of CoreCLR's profiling interfaces that we use.
 * An object starts with a pointer to its table of methods, each of which takes the object first. */
#ifndef HEAPDB_CORECLR_COM_H
#define HEAPDB_CORECLR_COM_H

#include <stdint.h>

#include "clr/regions.h"

typedef int32_t hresult;
typedef void (*com_method)(void);

struct com_object {
    const com_method *methods;
};

struct guid {
    uint32_t first;
    uint16_t second, third;
    uint8_t rest[8];
};

#define COM_OK 0
#define COM_FAIL ((hresult)0x80004005)
#define COM_NO_INTERFACE ((hresult)0x80004002)
#define COM_DATA_INCOMPLETE ((hresult)0x80131351)
#define COM_SUSPENSION_IN_PROGRESS ((hresult)0x80131388)

/* Calls a slot whose parameters are integers or pointers, at most 12 of them. Each travels in a
 * 64-bit register or stack slot on the platforms we run on, and a callee ignores those that it
 * does not declare, so one signature serves for all. */
#define COM_CALL(object, ...)                                                                      \
    COM_CALL_PADDED(object, __VA_ARGS__, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0)
#define COM_CALL_PADDED(object, slot, a, b, c, d, e, f, g, h, i, j, k, l, ...)                     \
    ((com_any_method)(object)->methods[slot])(                                                     \
        object, (uintptr_t)(a), (uintptr_t)(b), (uintptr_t)(c), (uintptr_t)(d), (uintptr_t)(e),    \
        (uintptr_t)(f), (uintptr_t)(g), (uintptr_t)(h), (uintptr_t)(i), (uintptr_t)(j),            \
        (uintptr_t)(k), (uintptr_t)(l))
typedef hresult (*com_any_method)(struct com_object *, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                  uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t, uintptr_t,
                                  uintptr_t, uintptr_t);

enum { UNKNOWN_QUERY_INTERFACE, UNKNOWN_ADD_REF, UNKNOWN_RELEASE };
enum { ENUMERATOR_NEXT = 7 };

/* ICorProfilerInfo, up to version 15. */
enum info_slot {
    INFO_GET_CLASS_FROM_OBJECT = 3,
    INFO_IS_ARRAY_CLASS = 11,
    INFO_GET_THREAD_INFO = 12,
    INFO_GET_FUNCTION_INFO = 15,
    INFO_GET_MODULE_METADATA = 21,
    INFO_GET_ASSEMBLY_INFO = 26,
    INFO_FORCE_GC = 28,
    INFO_GET_CLASS_LAYOUT = 40,
    INFO_GET_CLASS_ID_INFO2 = 41,
    INFO_GET_CLASS_FROM_TOKEN_AND_TYPE_ARGS = 43,
    INFO_GET_APP_DOMAIN_STATIC_ADDRESS = 50,
    INFO_GET_GENERATION_BOUNDS = 54,
    INFO_GET_OBJECT_GENERATION = 55,
    INFO_REQUEST_PROFILER_DETACH = 58,
    INFO_GET_STRING_LAYOUT2 = 60,
    INFO_ENUM_MODULES = 66,
    INFO_GET_RUNTIME_INFORMATION = 67,
    INFO_GET_THREAD_STATIC_ADDRESS2 = 68,
    INFO_GET_MODULE_INFO2 = 70,
    INFO_ENUM_THREADS = 71,
    INFO_GET_OBJECT_SIZE2 = 80,
    INFO_SET_EVENT_MASK2 = 82,
    INFO_IS_FUNCTION_DYNAMIC = 87,
    INFO_ENUMERATE_OBJECT_REFERENCES = 93,
    INFO_SUSPEND_RUNTIME = 97,
    INFO_RESUME_RUNTIME = 98,
    INFO_EVENT_PIPE_START_SESSION = 101,
    INFO_EVENT_PIPE_STOP_SESSION = 103,
    INFO_EVENT_PIPE_GET_PROVIDER_NAME = 105,
    INFO_GET_NON_GC_HEAP_BOUNDS = 112,
    INFO_ENUMERATE_GC_HEAP_OBJECTS = 114,
};

/* The flags of INFO_GET_MODULE_INFO2. */
enum { MODULE_IS_DYNAMIC = 0x4, MODULE_IS_COLLECTIBLE = 0x8, MODULE_IS_FLAT = 0x20 };

/* ICorProfilerCallback, up to version 11. */
enum callback_slot {
    CALLBACK_INITIALIZE = 3,
    CALLBACK_SHUTDOWN = 4,
    CALLBACK_MODULE_LOAD_FINISHED = 14,
    CALLBACK_MODULE_UNLOAD_STARTED = 15,
    CALLBACK_THREAD_CREATED = 29,
    CALLBACK_THREAD_DESTROYED = 30,
    CALLBACK_SUSPEND_STARTED = 42,
    CALLBACK_RESUME_FINISHED = 46,
    CALLBACK_OBJECT_REFERENCES = 52,
    CALLBACK_GC_STARTED = 73,
    CALLBACK_GC_FINISHED = 75,
    CALLBACK_ROOT_REFERENCES2 = 77,
    CALLBACK_INITIALIZE_FOR_ATTACH = 80,
    CALLBACK_ATTACH_COMPLETE = 81,
    CALLBACK_DETACH_SUCCEEDED = 82,
    CALLBACK_WEAK_TABLE_REFERENCES = 89,
    CALLBACK_EVENT_DELIVERED = 95,
    CALLBACK_LOAD_AS_NOTIFICATION_ONLY = 97,
    CALLBACK_SLOT_COUNT
};

/* The event mask: the low word, and the high word shifted up by 32. */
#define MONITOR_MODULE_LOADS UINT64_C(0x4)
#define MONITOR_GC UINT64_C(0x80)
#define MONITOR_THREADS UINT64_C(0x200)
#define MONITOR_SUSPENDS UINT64_C(0x10000)
#define MONITOR_BASIC_GC (UINT64_C(0x10) << 32)
#define MONITOR_EVENT_PIPE (UINT64_C(0x80) << 32)

#endif
