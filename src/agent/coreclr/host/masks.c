#include "agent/coreclr/host/masks.h"

#include "agent/coreclr/host/profiler.h"

static bool apply(struct profiler *profiler)
{
    uint64_t mask = 0;
    for (size_t i = 0; i < MAX_MASK_USERS; i++)
        mask |= profiler->masks.wishes[i].mask;
    return COM_CALL(profiler->info, INFO_SET_EVENT_MASK2, (uint32_t)mask, mask >> 32) >= 0;
}

bool masks_set(struct profiler *profiler, const void *user, uint64_t mask)
{
    struct masks *masks = &profiler->masks;
    pthread_mutex_lock(&masks->lock);
    size_t at = 0;
    while (at < MAX_MASK_USERS - 1 && masks->wishes[at].user && masks->wishes[at].user != user)
        at++;
    uint64_t before = masks->wishes[at].mask;
    masks->wishes[at].user = user;
    masks->wishes[at].mask = mask;
    bool accepted = apply(profiler);
    if (!accepted)
        masks->wishes[at].mask = before;
    pthread_mutex_unlock(&masks->lock);
    return accepted;
}
