/* Summing up allocations by class and stack, and picking the ones to sample. */
#include <sched.h>
#include <string.h>

#include "agent/profile_state.h"
#include "wire/varint.h"

struct __attribute__((may_alias)) site {
    uint32_t class_number, frame_count;
    uint64_t epoch, last_ns;
    double count, bytes;
    uint64_t frames[];
};

static size_t site_words(size_t frame_count)
{
    return sizeof(struct site) / sizeof(uint64_t) + frame_count;
}

static uint64_t next_random(uint64_t *state)
{
    *state += UINT64_C(0x9e3779b97f4a7c15);
    return profile_mix(profile_mix(*state >> 31, *state), 0);
}

/* Up with the probability of the fraction, so that sums of rounded estimates stay unbiased. */
static uint64_t round_fairly(struct shard *shard, double value)
{
    uint64_t whole = (uint64_t)value;
    return whole + ((double)(next_random(&shard->random) >> 11) * 0x1p-53 < value - (double)whole);
}

static void add_site(struct message *message, struct shard *shard, const struct site *site,
                     struct tally *sum)
{
    struct tally tally = {round_fairly(shard, site->count), round_fairly(shard, site->bytes)};
    sum->count += tally.count;
    sum->bytes += tally.bytes;
    message_u(message, site->last_ns);
    message_u(message, site->class_number);
    message_u(message, tally.count);
    message_u(message, tally.bytes);
    message_u(message, site->frame_count);
    for (size_t i = 0; i < site->frame_count; i++)
        message_u(message, site->frames[i]);
}

static void flush_shard(struct profile *profile, struct shard *shard)
{
    enum { LONGEST_SITE = (WIRE_MAX_FRAMES + 6) * VARINT_MAX_SIZE };
    for (size_t at = 0; at < shard->words_used;) {
        struct message message =
            message_begin(shard->message, sizeof shard->message, WIRE_ALLOCATIONS);
        struct tally sum = {0};
        while (at < shard->words_used && message.end - message.at > LONGEST_SITE) {
            const struct site *site = (const struct site *)&shard->words[at];
            add_site(&message, shard, site, &sum);
            at += site_words(site->frame_count);
        }
        if (!profile_post(profile, &message, false)) {
            atomic_fetch_add(&profile->lost_count, sum.count);
            atomic_fetch_add(&profile->lost_bytes, sum.bytes);
        }
    }
    if (shard->words_used)
        memset(shard->slots, 0, sizeof shard->slots);
    shard->words_used = 0;
}

static bool try_take(struct shard *shard)
{
    return !atomic_exchange_explicit(&shard->is_taken, true, memory_order_acquire);
}

static void give_back(struct shard *shard)
{
    atomic_store_explicit(&shard->is_taken, false, memory_order_release);
}

void profile_flush_shards(struct profile *profile)
{
    for (struct shard *shard = profile->shards; shard < profile->shards + SHARD_COUNT; shard++) {
        /* Makes room first, so that the shard is held only for a moment. */
        session_flush(profile->session);
        if (try_take(shard)) {
            flush_shard(profile, shard);
            give_back(shard);
        }
    }
}

static struct shard *take_shard(struct profile *profile)
{
    for (unsigned first = (unsigned)sched_getcpu();; sched_yield()) {
        for (unsigned i = 0; i < SHARD_COUNT; i++) {
            struct shard *shard = &profile->shards[(first + i) % SHARD_COUNT];
            if (try_take(shard))
                return shard;
        }
    }
}

/* Finds or adds it. The shard has room. */
static struct site *site_of(struct shard *shard, uint32_t class_number, uint64_t epoch,
                            const struct profile_allocation *allocation)
{
    size_t frames_size = allocation->frame_count * sizeof(uint64_t);
    uint64_t hash = profile_mix(class_number, epoch << 32);
    for (size_t i = 0; i < allocation->frame_count; i++)
        hash = profile_mix(hash, allocation->frames[i]);
    size_t at = hash % SHARD_SLOTS;
    for (; shard->slots[at]; at = (at + 1) % SHARD_SLOTS) {
        struct site *site = (struct site *)&shard->words[shard->slots[at] - 1];
        if (site->class_number == class_number && site->epoch == epoch &&
            site->frame_count == allocation->frame_count &&
            (!frames_size || memcmp(site->frames, allocation->frames, frames_size) == 0))
            return site;
    }
    struct site *site = (struct site *)&shard->words[shard->words_used];
    *site = (struct site){.class_number = class_number,
                          .frame_count = (uint32_t)allocation->frame_count,
                          .epoch = epoch};
    if (frames_size)
        memcpy(site->frames, allocation->frames, frames_size);
    shard->slots[at] = (uint16_t)(shard->words_used + 1);
    shard->words_used += site_words(allocation->frame_count);
    return site;
}

void profile_add_allocation(struct profile *profile, const struct profile_allocation *allocation)
{
    uint32_t class_number =
        allocation->class_key ? class_table_number(profile->session->classes, allocation->class_key)
                              : 0;
    struct shard *shard = take_shard(profile);
    if (shard->words_used + site_words(allocation->frame_count) > SHARD_WORDS)
        flush_shard(profile, shard);
    struct site *site = site_of(shard, class_number, profile_epoch(profile), allocation);
    site->last_ns = agent_now();
    site->count += allocation->weight;
    site->bytes += allocation->weight * (double)allocation->size;
    give_back(shard);
}

static int64_t next_gap(struct profile_sampler *sampler)
{
    return (int64_t)(next_random(&sampler->random) % (2 * PROFILE_SAMPLE_BYTES + 1));
}

/* Points lie on the stream of allocated bytes at random gaps, so no pattern of the program can keep
 * step with them. Each stands for the mean gap. A large object is always taken, as itself. */
double profile_sample_weigh(struct profile_sampler *sampler, uint64_t size)
{
    if (size >= PROFILE_SAMPLE_BYTES)
        return 1;
    if (!sampler->random) {
        /* The smaller of two gaps is what remains of one at a random moment. With a whole gap, a
         * short-lived thread would be sampled too rarely. */
        sampler->random = profile_mix(agent_now(), (uintptr_t)sampler);
        int64_t first = next_gap(sampler), second = next_gap(sampler);
        sampler->bytes_left = first < second ? first : second;
    }
    unsigned points = 0;
    for (sampler->bytes_left -= (int64_t)size; sampler->bytes_left < 0; points++)
        sampler->bytes_left += next_gap(sampler);
    return points ? (double)points * PROFILE_SAMPLE_BYTES / (double)size : 0;
}
