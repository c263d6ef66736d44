/* A class leads to its loader's module, that to the native loader, and a handle there to the
 * managed one. That has a scout, whose only field is the native loader's address. */
#include "clr/loaders.h"

#include "clr/types.h"

enum { WORD = sizeof(uintptr_t), SEARCHED_MODULE_SIZE = 1024, SEARCHED_LOADER_SIZE = 2048 };
enum { LOADER_REFERENCE_COUNT = 3 };

static uintptr_t find_loader_module(const struct clr *clr, uintptr_t class)
{
    if (clr_has(clr, CLR_CLASS_LOADER_MODULE))
        return clr_member(clr, class, CLR_CLASS_LOADER_MODULE);
    return clr_member(clr, clr_member(clr, class, CLR_CLASS_AUXILIARY_DATA),
                      CLR_AUXILIARY_LOADER_MODULE);
}

static uintptr_t follow(const struct clr *clr, uintptr_t address, size_t offset)
{
    return may_be_address(address) ? clr_word(clr, address + offset) : 0;
}

static bool is_object(const struct clr *clr, uintptr_t address)
{
    return clr_class_shared_part(clr, follow(clr, address, 0) & ~(uintptr_t)(WORD - 1));
}

static uintptr_t object_by_handle_at(const struct clr *clr, uintptr_t loader, size_t offset)
{
    uintptr_t object = follow(clr, follow(clr, loader, offset), 0);
    for (size_t field = 1; object && field <= LOADER_REFERENCE_COUNT; field++) {
        uintptr_t scout = follow(clr, object, field * WORD);
        if (follow(clr, scout, WORD) == loader && is_object(clr, scout) && is_object(clr, object))
            return object;
    }
    return 0;
}

uintptr_t clr_loader_object(struct loader_finder *finder, uintptr_t class)
{
    const struct clr *clr = finder->clr;
    uintptr_t module = find_loader_module(clr, class);
    if (finder->loader_offset)
        return object_by_handle_at(clr, follow(clr, module, finder->loader_offset),
                                   finder->handle_offset);
    if (module == finder->searched_module)
        return 0;
    finder->searched_module = module;
    struct clr_offsets loaders = clr_candidates(clr, CLR_MODULE_LOADER, SEARCHED_MODULE_SIZE);
    struct clr_offsets handles =
        clr_candidates(clr, CLR_LOADER_OBJECT_HANDLE, SEARCHED_LOADER_SIZE);
    for (size_t at = loaders.first; at < loaders.end; at += WORD) {
        uintptr_t loader = follow(clr, module, at);
        for (size_t handle = handles.first; may_be_address(loader) && handle < handles.end;
             handle += WORD) {
            uintptr_t object = object_by_handle_at(clr, loader, handle);
            if (object) {
                finder->loader_offset = at;
                finder->handle_offset = handle;
                return object;
            }
        }
    }
    return 0;
}
