/* The messages for allocation samples and the code map, in the notation of wire/wire.h.
 *
 * Loads and unloads are followed from WIRE_CODE_FOLLOWED on. Code that is older than that is listed
 * at once (FOLLOW_RUNDOWN_START), or at its unload and at the end (FOLLOW_RUNDOWN_END). With
 * neither flag Mono lists it at once, and CoreCLR only what shows on a sampled stack.
 *
 * A *key* is the runtime's handle of a method, and an *owner* its handle of something that takes
 * methods or code with it when it is unloaded: a module, an image, a domain. Both are used again
 * after an unload. A method *number* counts from 1 and is never used again on one connection. */
#ifndef HEAPDB_WIRE_PROFILE_H
#define HEAPDB_WIRE_PROFILE_H

#include <stdbool.h>

#include "wire/wire.h"

enum {
    WIRE_MAX_FRAMES = 128, /* a deeper stack loses its outermost callers */
    WIRE_MAX_CODE_SIZE = 16 << 20,
};

enum wire_profile_message {
    /* u time: no load or unload after it goes unreported */
    WIRE_CODE_FOLLOWED = WIRE_FIRST_PROFILE_MESSAGE,
    /* Sent before its number is used. u number, u key, u owner (or 0), u method flags,
     * u token (or 0), text name ("Namespace.Class.Method"), text signature, text module */
    WIRE_METHOD,
    /* u time, u method number, u owner (or 0), u start, u size, u `enum code_kind`,
     * u 1 if it was found by a rundown and so loaded at an unknown time, else 0.
     * Code that is already known may be given again. */
    WIRE_CODE,
    /* u start of live code, then to the end: u native offset, s IL offset (negative: none) */
    WIRE_IL_MAP,
    /* Sent before the memory can be used again. u time, u the key or owner that is gone */
    WIRE_UNLOAD,
    /* To the end: u time of the last, u class number (0: unknown), u count, u bytes, u frame count,
     * and that many of u frame, innermost first. Nothing was unloaded between the allocations that
     * one entry sums up, so its addresses mean the same for all of them. */
    WIRE_ALLOCATIONS,
    /* What the agent had no room for. u a time before the first, u allocations, u their bytes,
     * u code events. Sent before any code event that follows the lost ones. */
    WIRE_LOST,
    /* u time: loads and unloads after it go unreported */
    WIRE_CODE_LEFT,
    /* u time by which the runtime had stopped reporting to the agent */
    WIRE_UNHEARD,
    /* See wire/places.h. */
    WIRE_IMAGE,
    WIRE_PLACE,
    WIRE_NATIVE_CODE,
};

enum method_flag {
    METHOD_IS_WRAPPER = 1 << 0, /* a wrapper or stub of the runtime's own */
    METHOD_IS_DYNAMIC = 1 << 1,
    METHOD_IS_COLLECTIBLE = 1 << 2,
};

enum code_kind { CODE_UNKNOWN, CODE_JIT, CODE_PRECOMPILED, CODE_STUB, CODE_KIND_COUNT };

/* A frame is an address within code, or a method number; `frame_of_method(0)` is unknown. */
static inline uint64_t frame_of_address(uint64_t address)
{
    return address << 1 | 1;
}

static inline uint64_t address_of_frame(uint64_t frame)
{
    return frame >> 1;
}

static inline uint64_t frame_of_method(uint64_t number)
{
    return number << 1;
}

static inline bool frame_is_address(uint64_t frame)
{
    return frame & 1;
}

/* A method's frame may also have an offset in its native code, plus 1, from this bit up. */
enum { FRAME_OFFSET_SHIFT = 37 };

static inline uint64_t frame_with_offset(uint64_t frame, uint32_t native_offset)
{
    return frame | (native_offset + UINT64_C(1)) << FRAME_OFFSET_SHIFT;
}

static inline uint64_t method_of_frame(uint64_t frame)
{
    return frame % (UINT64_C(1) << FRAME_OFFSET_SHIFT) >> 1;
}

/* Whether a WIRE_PLACE may come for it. */
static inline bool frame_has_place(uint64_t frame)
{
    return frame_is_address(frame) || frame >> FRAME_OFFSET_SHIFT;
}

#endif
