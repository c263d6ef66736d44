#include "agent/profile_places.h"

#include <limits.h>

#include "agent/profile_state.h"

bool profile_add_image(struct profile *profile, uintptr_t key, const struct image_id *id,
                       const char *path)
{
    uint8_t memory[PATH_MAX + 128];
    struct message message = message_begin(memory, sizeof memory, WIRE_IMAGE);
    message_u(&message, key);
    message_u(&message, id->kind);
    for (size_t i = 0; i < IMAGE_ID_SIZE; i++)
        message_u(&message, id->bytes[i]);
    message_text(&message, path);
    return profile_post(profile, &message, false);
}

bool profile_add_place(struct profile *profile, struct profile_place *place)
{
    struct message message = message_begin(place->message, sizeof place->message, WIRE_PLACE);
    message_u(&message, agent_now());
    message_u(&message, place->frame);
    message_u(&message, place->image);
    message_u(&message, place->token);
    message_maybe(&message, place->il_hash);
    message_maybe(&message, place->il_offset);
    for (size_t i = 0; place->image && i < place->mapped_count; i++)
        message_u(&message, place->mapped[i]);
    return profile_post(profile, &message, false);
}
