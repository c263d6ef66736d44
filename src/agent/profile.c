/* A profile's life, and getting its messages into the session's queue. */
#include "agent/profile_state.h"

#define PATIENCE_NS (2 * SECOND_NS)

static bool has_losses(struct profile *profile)
{
    return atomic_load(&profile->lost_count) || atomic_load(&profile->lost_bytes) ||
           atomic_load(&profile->lost_code_events);
}

/* The counts go down only once the report is in the queue, so nothing can overtake it. */
static bool report_losses(struct profile *profile)
{
    if (!has_losses(profile))
        return true;
    if (atomic_exchange(&profile->is_reporting_loss, true))
        return false;
    uint64_t count = atomic_load(&profile->lost_count), bytes = atomic_load(&profile->lost_bytes);
    uint64_t code_events = atomic_load(&profile->lost_code_events);
    uint8_t memory[64];
    struct message message = message_begin(memory, sizeof memory, WIRE_LOST);
    message_u(&message, atomic_load(&profile->whole_until_ns));
    message_u(&message, count);
    message_u(&message, bytes);
    message_u(&message, code_events);
    bool is_posted = queue_post(&profile->session->queue, &message);
    if (is_posted) {
        atomic_fetch_sub(&profile->lost_count, count);
        atomic_fetch_sub(&profile->lost_bytes, bytes);
        atomic_fetch_sub(&profile->lost_code_events, code_events);
    }
    atomic_store(&profile->is_reporting_loss, false);
    return is_posted;
}

/* Samples and their places leave room for code events and collections, whose loss does more harm.
 * Machine code is large and comes in bursts, so it leaves room for samples too. */
static bool is_crowded_out(const struct queue *queue, const struct message *message)
{
    uint64_t consumed = atomic_load(&queue->consumed);
    uint64_t used = atomic_load(&queue->reserved) - consumed;
    if (message->type == WIRE_NATIVE_CODE)
        return used > QUEUE_CAPACITY / 8 * 5;
    return (message->type == WIRE_ALLOCATIONS || message->type == WIRE_PLACE ||
            message->type == WIRE_IMAGE) &&
           used > QUEUE_CAPACITY / 4 * 3;
}

bool profile_send(struct profile *profile)
{
    atomic_store(&profile->is_sending, true);
    bool is_sent = session_flush(profile->session);
    atomic_store(&profile->is_sending, false);
    return is_sent;
}

bool profile_is_sending(const struct profile *profile)
{
    return atomic_load(&profile->is_sending);
}

void profile_set_hurried(struct profile *profile, bool is_hurried)
{
    if (pthread_equal(pthread_self(), profile->session_thread))
        profile->is_hurried = is_hurried;
}

static bool wait_for_room(struct profile *profile, bool may_wait, uint64_t *deadline_ns)
{
    bool is_consumer = pthread_equal(pthread_self(), profile->session_thread);
    if (is_consumer ? profile->is_hurried : !may_wait || atomic_load(&profile->is_stalled))
        return false;
    if (!*deadline_ns) {
        *deadline_ns = agent_now() + PATIENCE_NS;
    } else if (agent_now() > *deadline_ns) {
        atomic_store(&profile->is_stalled, true);
        return false;
    }
    if (is_consumer)
        return profile_send(profile);
    agent_sleep(MILLISECOND_NS);
    return true;
}

bool profile_post(struct profile *profile, struct message *message, bool may_wait)
{
    struct queue *queue = &profile->session->queue;
    if (message->overflowed)
        return false;
    uint64_t deadline_ns = 0;
    while (is_crowded_out(queue, message) || !report_losses(profile) || !queue_post(queue, message))
        if (!wait_for_room(profile, may_wait || profile->is_exact, &deadline_ns))
            return false;
    if (message->type == WIRE_ALLOCATIONS)
        atomic_store(&profile->is_stalled, false);
    return true;
}

static void post_time(struct profile *profile, uint32_t type)
{
    uint8_t memory[32];
    struct message message = message_begin(memory, sizeof memory, type);
    message_u(&message, agent_now());
    profile_post(profile, &message, true);
}

struct profile *profile_open(struct session *session)
{
    struct profile *profile = agent_map(sizeof *profile);
    if (!profile)
        return NULL;
    profile->session = session;
    profile->session_thread = pthread_self();
    profile->is_exact = session->follow_flags & FOLLOW_ALLOC_EXACT;
    profile->whole_until_ns = agent_now();
    profile->next_flush_ns = agent_now() + SECOND_NS;
    post_time(profile, WIRE_CODE_FOLLOWED);
    return profile;
}

void profile_tick(struct profile *profile)
{
    uint64_t now = agent_now();
    if (!has_losses(profile))
        atomic_store(&profile->whole_until_ns, now);
    report_losses(profile);
    if (now < profile->next_flush_ns)
        return;
    profile->next_flush_ns = now + SECOND_NS;
    profile_flush_shards(profile);
}

void profile_report_deafness(struct profile *profile)
{
    post_time(profile, WIRE_UNHEARD);
}

void profile_close(struct profile *profile)
{
    if (!profile)
        return;
    profile_flush_shards(profile);
    post_time(profile, WIRE_CODE_LEFT);
    agent_unmap(profile, sizeof *profile);
}
