/* Where tasks, async methods and delegates keep the numbers of wire/calls.h, and how to read them.
 * The places are found before the walk, by the fields' names, and the walk only looks them up. */
#ifndef HEAPDB_CORECLR_CALL_CLASSES_H
#define HEAPDB_CORECLR_CALL_CLASSES_H

#include "agent/coreclr/types/loaded_types.h"
#include "wire/calls.h"

enum { MACHINE_SLOT_BITS = 15 };

/* A class is 0 while it is not loaded, or lacks one of its fields. */
struct core_classes {
    uintptr_t task, delegate, continuation;
    uintptr_t method_info, loader; /* RuntimeMethodInfo and LoaderAllocator */
    uint32_t task_flags;
    uint32_t code, other_code, extra, keeper; /* of a delegate; see below */
    uint32_t resume_info, continuation_state;
};

/* Zero-initialise. It only gains entries, so a collection may read it while it is refreshed. */
struct call_classes {
    struct core_classes core;
    bool has_core; /* it was searched for in this round */
    uint32_t machine_count;
    struct machine_class {
        _Atomic uintptr_t class;
        uint32_t state; /* the offset of `<>1__state` */
        bool is_collectible;
        uint64_t unload_count; /* the source's, when it was found */
    } machines[1 << MACHINE_SLOT_BITS];
};

/* For each loaded class; in the agent, under the unload lock. */
void call_classes_meet(struct call_classes *classes, struct type_source *source,
                       const struct clr *clr, const struct loaded_types *types, uintptr_t class);

/* A stub can look like a precode but point at other data, which may by chance lie near a class's
 * address. The token that is then read is none of that class's. */
bool class_declares_method(struct type_source *source, uintptr_t class, uint32_t token);

/* --- The rest may run while the world is stopped. --- */

enum reading { READ_UNKNOWN, READ_NOTHING, READ_MACHINE, READ_TASK, READ_DELEGATE, READ_RESUME };

/* All that it reads lies within the class's base size. */
struct call_reader {
    uint32_t state; /* its offset, or 0 */
    enum reading kind;
};

struct call_reader call_classes_reader(const struct call_classes *classes,
                                       struct type_source *source, uintptr_t class);

/* A method's key is an entry point, or with one of these bits another address. */
#define KEY_IS_METHOD (UINT64_C(1) << 63)
#define KEY_IS_RESUME_INFO (UINT64_C(1) << 62)

static inline uintptr_t call_word(const uint8_t *object, uint32_t offset)
{
    uintptr_t word;
    __builtin_memcpy(&word, object + offset, sizeof word);
    return word;
}

/* A delegate that is bound to a target has its method in `code`. Any other has a stub there, and
 * the method in `other_code`, unless `extra` says otherwise: it counts the handlers of a multicast
 * delegate, is -1 for native code, and names a virtual method that each call looks up. */
static inline uintptr_t call_delegate_key(const struct core_classes *core, const uint8_t *object)
{
    uintptr_t other_code = call_word(object, core->other_code);
    intptr_t extra = (intptr_t)call_word(object, core->extra);
    if (extra && extra <= INT32_MAX)
        return 0;
    if (!other_code)
        return call_word(object, core->code);
    return extra ? (uintptr_t)extra | KEY_IS_METHOD : other_code;
}

/* With CALL_HAS_METHOD, the caller numbers the method by `key`, which is 0 for none. */
static inline __attribute__((always_inline)) struct call_note
call_read_note(const struct core_classes *core, struct call_reader reader, const uint8_t *object,
               uintptr_t *key)
{
    struct call_note note = {0};
    if (reader.kind == READ_TASK) {
        note.parts = CALL_HAS_FLAGS;
        __builtin_memcpy(&note.flags, object + core->task_flags, sizeof note.flags);
    } else if (reader.kind == READ_DELEGATE) {
        note.parts = CALL_IS_DELEGATE | CALL_HAS_METHOD;
        *key = call_delegate_key(core, object);
    } else if (reader.kind == READ_RESUME) {
        note.parts = CALL_HAS_METHOD;
        *key = call_word(object, core->resume_info) | KEY_IS_RESUME_INFO;
    }
    if (reader.state) {
        note.parts |= CALL_HAS_STATE;
        __builtin_memcpy(&note.state, object + reader.state, sizeof note.state);
    }
    return note;
}

/* A delegate keeps its dynamic method alive in `keeper`, which else has null, its MethodInfo or its
 * loader. Such a method can be freed at any time, and its code and its record go to another. */
bool call_keeper_may_be_dynamic(const struct core_classes *core, const struct clr *clr,
                                uintptr_t keeper);

#endif
