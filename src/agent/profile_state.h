/* What the files behind agent/profile.h share. */
#ifndef HEAPDB_AGENT_PROFILE_STATE_H
#define HEAPDB_AGENT_PROFILE_STATE_H

#include "agent/profile.h"

enum {
    METHOD_SLOT_BITS = 16,
    METHOD_WINDOW = 16, /* a key lies in this many slots from its home, or is not remembered */
    SHARD_COUNT = 16,
    SHARD_WORDS = 32 << 10,
    SHARD_SLOTS = 8192, /* more than the sites that fit in its words */
    SHARD_MESSAGE_SIZE = 16 << 10,
};

struct method_slot {
    _Atomic uintptr_t key, owner;
    _Atomic uint64_t number;
};

/* Sums of allocations. A thread takes the shard of its processor, or else the next free one. */
struct shard {
    _Alignas(64) atomic_bool is_taken;
    size_t words_used;
    uint64_t random;
    uint16_t slots[SHARD_SLOTS]; /* where a site starts in `words`, plus 1 */
    uint64_t words[SHARD_WORDS];
    uint8_t message[SHARD_MESSAGE_SIZE];
};

struct profile {
    struct session *session;
    pthread_t session_thread;
    bool is_hurried; /* only that thread reads and writes it */
    bool is_exact;
    uint64_t next_flush_ns;
    _Atomic uint64_t epoch, last_method_number;

    /* What was dropped and is not yet reported. */
    _Atomic uint64_t lost_count, lost_bytes, lost_code_events;
    _Atomic uint64_t whole_until_ns; /* nothing unreported was lost before this */
    atomic_bool is_reporting_loss;
    atomic_bool is_listing, is_sending;
    atomic_bool is_stalled; /* a wait for the recorder was in vain, and nothing has fit since */

    struct method_slot methods[(1 << METHOD_SLOT_BITS) + METHOD_WINDOW];
    struct shard shards[SHARD_COUNT];
};

/* False when it was dropped, which the caller counts. */
bool profile_post(struct profile *profile, struct message *message, bool may_wait);

/* Posts the sums of every shard that no thread is using. */
void profile_flush_shards(struct profile *profile);

#endif
