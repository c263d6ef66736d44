/* What both agents use to post the code map and allocation samples (wire/profile.h).
 *
 * Memory is fixed, at under 7 MiB. Nothing here takes a lock or calls malloc. When the recorder
 * falls behind, samples and code events are dropped and counted; only exact counting and a rundown
 * first wait for it, for up to two seconds. */
#ifndef HEAPDB_AGENT_PROFILE_H
#define HEAPDB_AGENT_PROFILE_H

#include "agent/session.h"
#include "wire/profile.h"

enum {
    FOLLOW_ALLOC = FOLLOW_ALLOC_SAMPLED | FOLLOW_ALLOC_EXACT,
    FOLLOW_PROFILE = FOLLOW_ALLOC | FOLLOW_RUNDOWN_START | FOLLOW_RUNDOWN_END,
};

struct profile;

/* --- On the session's thread --- */

/* In `follow`, just before the runtime starts to report loads and unloads. NULL without memory. */
struct profile *profile_open(struct session *session);
/* Around a rundown that another thread runs, so that it waits for room in the queue. */
void profile_set_listing(struct profile *profile, bool is_listing);
/* Around posts under a lock that the program needs: they are then dropped rather than wait for the
 * recorder. Any other thread may call it too, to no effect. */
void profile_set_hurried(struct profile *profile, bool is_hurried);
/* `session_flush`, which can block for as long as the recorder does not read. */
bool profile_send(struct profile *profile);
/* In `tick`. */
void profile_tick(struct profile *profile);
/* When the runtime turns out to have stopped reporting, at an unknown time. */
void profile_report_deafness(struct profile *profile);
/* In `unfollow`, once no other thread uses it. Posts what is left. Takes NULL. */
void profile_close(struct profile *profile);

/* --- On any thread --- */

/* Whether the session's thread is in `profile_send`, as it also is when it finds the queue full. */
bool profile_is_sending(const struct profile *profile);

struct profile_method {
    uintptr_t key, owner;                  /* see wire/profile.h; the owner may be 0 */
    unsigned flags;                        /* `enum method_flag`s */
    bool has_other_owners;                 /* or may have: any unload then forgets its key */
    uint32_t token;                        /* or 0 */
    const char *name, *signature, *module; /* the last two may be NULL */
};

/* The number of a method that was added and not unloaded since, or 0: then add it. */
uint64_t profile_find_method(struct profile *profile, uintptr_t key);
/* Returns its number, or 0 (unknown) if it was dropped. Replaces an earlier one with its key. */
uint64_t profile_add_method(struct profile *profile, const struct profile_method *method);

struct profile_code {
    uint64_t time_ns; /* of its load; 0 for now. Only code that is never unloaded may come late. */
    uint64_t method_number;
    uintptr_t owner; /* what can take this code away while its method stays (a domain); or 0 */
    uintptr_t start;
    size_t size;
    enum code_kind kind;
    bool is_listed; /* found by a rundown, at the start, the end or its unload */
};

void profile_add_code(struct profile *profile, const struct profile_code *code);

/* Counts a load that the agent itself had no room for. */
void profile_lose_code(struct profile *profile);

struct il_offset {
    uint32_t native_offset;
    int32_t il_offset; /* negative for code that has none, such as a prologue */
};

/* For code that was added. Only the first PROFILE_MAX_IL_OFFSETS are kept. */
enum { PROFILE_MAX_IL_OFFSETS = 1000 };
void profile_add_il_map(struct profile *profile, uintptr_t start, const struct il_offset *offsets,
                        size_t count);

/* Call these before the runtime can use the handle or the code's memory again. */
void profile_unload_method(struct profile *profile, uintptr_t key);
void profile_unload_owner(struct profile *profile, uintptr_t owner);
/* Counts the unloads so far: while it stays the same, so does the meaning of every address. */
uint64_t profile_epoch(const struct profile *profile);

struct profile_allocation {
    uintptr_t class_key; /* as for the session's class table; 0 when unknown */
    uint64_t size;
    double weight;          /* how many such objects it stands for: 1 when counting exactly */
    const uint64_t *frames; /* from `frame_of_address` or `frame_of_method`, innermost first */
    size_t frame_count;     /* at most WIRE_MAX_FRAMES */
};

/* Adds to the sum for its class and stack. The sums are posted about once a second. */
void profile_add_allocation(struct profile *profile, const struct profile_allocation *allocation);

/* One step of a hash. */
static inline uint64_t profile_mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* --- Sampling, for a runtime that reports every allocation --- */

/* One for each thread, zeroed at first. */
struct profile_sampler {
    int64_t bytes_left;
    uint64_t random;
};

enum { PROFILE_SAMPLE_BYTES = 64 << 10 }; /* between samples, on average */

/* The slow path of `profile_sample`. */
double profile_sample_weigh(struct profile_sampler *sampler, uint64_t size);

/* The allocation's weight, which is 0 unless it is picked. Sums of weights are unbiased. */
static inline double profile_sample(struct profile_sampler *sampler, uint64_t size)
{
    if (likely(size < PROFILE_SAMPLE_BYTES && sampler->bytes_left >= (int64_t)size)) {
        sampler->bytes_left -= (int64_t)size;
        return 0;
    }
    return profile_sample_weigh(sampler, size);
}

#endif
