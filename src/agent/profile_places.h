/* Posting the messages of wire/places.h. Any thread may, as in agent/profile.h. */
#ifndef HEAPDB_AGENT_PROFILE_PLACES_H
#define HEAPDB_AGENT_PROFILE_PLACES_H

#include "agent/profile.h"
#include "wire/places.h"

struct profile_place {
    uint64_t frame;
    uintptr_t image; /* 0 if the frame has no line; the rest then does not matter */
    uint32_t token;
    int64_t il_hash, il_offset; /* negative when unknown */
    size_t mapped_count;
    uint32_t mapped[WIRE_MAX_IL_OFFSETS];
    uint8_t message[WIRE_MAX_IL_OFFSETS * 5 + 128]; /* room to build it in */
};

/* Both return false when the message was dropped. */
bool profile_add_image(struct profile *profile, uintptr_t key, const struct image_id *id,
                       const char *path);
bool profile_add_place(struct profile *profile, struct profile_place *place);

#endif
