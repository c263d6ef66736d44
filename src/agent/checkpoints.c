#include "agent/checkpoints.h"

#include "agent/system.h"
#include "base/bounded_text.h"

/* The first ones tell of start-up, so they stay; the others go round. */
enum { KEPT_FIRST = 64, KEPT_LATEST = 4032 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct checkpoint kept[KEPT_FIRST + KEPT_LATEST];
static uint64_t count;

static struct checkpoint *place_of(uint64_t index)
{
    return &kept[index < KEPT_FIRST ? index : KEPT_FIRST + (index - KEPT_FIRST) % KEPT_LATEST];
}

void checkpoints_add(const char *name)
{
    pthread_mutex_lock(&lock);
    struct checkpoint *checkpoint = place_of(count++);
    checkpoint->time_ns = agent_now();
    struct text text = text_begin(checkpoint->name, sizeof checkpoint->name);
    text_add(&text, name);
    pthread_mutex_unlock(&lock);
}

bool checkpoints_next(uint64_t *cursor, struct checkpoint *checkpoint)
{
    pthread_mutex_lock(&lock);
    if (*cursor >= KEPT_FIRST && count - *cursor > KEPT_LATEST)
        *cursor = count - KEPT_LATEST;
    bool found = *cursor < count;
    if (found)
        *checkpoint = *place_of((*cursor)++);
    pthread_mutex_unlock(&lock);
    return found;
}
