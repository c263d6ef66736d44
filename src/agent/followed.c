/* Thinning keeps sums unbiased: a sample that stands for fewer bytes than the threshold is kept
 * with the chance bytes / threshold, and then stands for the threshold. */
#include "agent/followed.h"

#include "agent/profile.h"

enum {
    /* More than this after a sweep are thinned. With far fewer, the threshold sinks again. */
    MOST_KEPT = FOLLOWED_CAPACITY / 2,
    FEW_KEPT = FOLLOWED_CAPACITY / 8,
    /* Used only while nobody may sweep. Ever fewer samples get in, so that it does not run out. */
    RESERVE = FOLLOWED_CAPACITY / 4,
    FEWEST_BETWEEN_SWEEPS = 512,
    STACK_CAPACITY = 748, /* WIRE_MAX_FRAMES frames, unless most lie terabytes apart */
};

#define HOLD_PATIENCE_NS (2 * SECOND_NS)

struct origin {
    uint64_t time_ns, size;
    uint16_t frame_count, stack_size;
    uint8_t stack[STACK_CAPACITY]; /* as in WIRE_LIVE_SAMPLES */
};

struct followed {
    struct followed *next;
    uint64_t key;
    struct weak_handles weak;

    atomic_bool is_held; /* by the one that removes samples, or needs them to stay */
    uint64_t random;     /* the holder's */
    size_t located_end;  /* the holder's */
    _Atomic uint64_t threshold, offered_count, missed_count;
    atomic_size_t count, next_sweep_count;

    /* By slot. The lowest free one is taken, and its handle is written last. */
    _Atomic uint64_t taken[FOLLOWED_CAPACITY / 64];
    _Atomic uintptr_t handles[FOLLOWED_CAPACITY];
    double bytes[FOLLOWED_CAPACITY];
    uintptr_t addresses[FOLLOWED_CAPACITY]; /* in the snapshot that holds it */
    struct origin origins[FOLLOWED_CAPACITY];
};

/* Instances of the agent share one mapping of the library, and so this list. */
static struct {
    pthread_mutex_t lock;
    struct followed *first;
} listed = {.lock = PTHREAD_MUTEX_INITIALIZER};

/* From 0 up to 1. */
static double fraction_from(uint64_t first, uint64_t second)
{
    return (double)(profile_mix(profile_mix(profile_mix(0, first), second), 0) >> 11) * 0x1p-53;
}

static bool try_hold(struct followed *followed)
{
    return !atomic_load(&followed->is_held) && !atomic_exchange(&followed->is_held, true);
}

static size_t end_of_slots(const struct followed *followed)
{
    size_t words = FOLLOWED_CAPACITY / 64;
    while (words && !atomic_load(&followed->taken[words - 1]))
        words--;
    return words * 64;
}

/* FOLLOWED_CAPACITY when there is none. */
static size_t take_slot(struct followed *followed)
{
    for (size_t word = 0; word < FOLLOWED_CAPACITY / 64; word++) {
        for (uint64_t taken = atomic_load(&followed->taken[word]); ~taken;) {
            unsigned bit = (unsigned)__builtin_ctzll(~taken);
            if (atomic_compare_exchange_weak(&followed->taken[word], &taken,
                                             taken | UINT64_C(1) << bit)) {
                atomic_fetch_add(&followed->count, 1);
                return word * 64 + bit;
            }
        }
    }
    return FOLLOWED_CAPACITY;
}

static void free_slot(struct followed *followed, size_t slot)
{
    uintptr_t handle = atomic_exchange(&followed->handles[slot], 0);
    if (handle)
        followed->weak.destroy(followed->weak.context, handle);
    atomic_fetch_sub(&followed->count, 1);
    atomic_fetch_and(&followed->taken[slot / 64], ~(UINT64_C(1) << slot % 64));
}

size_t followed_destroy_handles(struct followed *followed, bool only_dead)
{
    for (size_t slot = 0, end = end_of_slots(followed); slot < end; slot++) {
        uintptr_t handle = atomic_load(&followed->handles[slot]);
        if (handle && !(only_dead && followed->weak.read(followed->weak.context, handle)))
            free_slot(followed, slot);
    }
    return atomic_load(&followed->count);
}

static size_t thin(struct followed *followed, double threshold)
{
    size_t kept = 0;
    for (size_t slot = 0, end = end_of_slots(followed); slot < end; slot++) {
        if (!atomic_load(&followed->handles[slot]))
            continue;
        double *bytes = &followed->bytes[slot];
        if (fraction_from(followed->random++, slot) * threshold >= *bytes) {
            free_slot(followed, slot);
            continue;
        }
        *bytes = *bytes > threshold ? *bytes : threshold;
        kept++;
    }
    return kept;
}

static void sweep(struct followed *followed)
{
    size_t kept = followed_destroy_handles(followed, true);
    uint64_t threshold = atomic_load(&followed->threshold);
    if (kept < FEW_KEPT && threshold > PROFILE_SAMPLE_BYTES)
        threshold = threshold / 2 > PROFILE_SAMPLE_BYTES ? threshold / 2 : PROFILE_SAMPLE_BYTES;
    atomic_store(&followed->threshold, threshold);
    while (kept > MOST_KEPT) {
        threshold += threshold / 4;
        atomic_store(&followed->threshold, threshold);
        kept = thin(followed, (double)threshold);
    }
    size_t gap = kept / 2 > FEWEST_BETWEEN_SWEEPS ? kept / 2 : FEWEST_BETWEEN_SWEEPS;
    atomic_store(&followed->next_sweep_count, kept + gap);
}

static double chance_to_get_in(const struct followed *followed, double bytes)
{
    double threshold = (double)atomic_load(&followed->threshold);
    double chance = bytes < threshold ? bytes / threshold : 1;
    double room = (FOLLOWED_CAPACITY - (double)atomic_load(&followed->count)) / RESERVE;
    return room < 1 ? chance * room * room : chance;
}

static void keep_stack(struct origin *origin, const uint64_t *frames, size_t count)
{
    uint8_t *at = origin->stack, *limit = at + STACK_CAPACITY - VARINT_MAX_SIZE;
    size_t kept = 0;
    for (uint64_t before = 0; kept < count && at <= limit; before = frames[kept++])
        at = varint_put(at, zigzag_encode((int64_t)(frames[kept] - before)));
    origin->frame_count = (uint16_t)kept;
    origin->stack_size = (uint16_t)(at - origin->stack);
}

void followed_add(struct followed *followed, const struct followed_sample *sample)
{
    uint64_t now = agent_now();
    double chance = chance_to_get_in(followed, sample->bytes);
    if (fraction_from(now, sample->object) >= chance)
        return;
    atomic_fetch_add(&followed->offered_count, 1);
    if (atomic_load(&followed->count) >= atomic_load(&followed->next_sweep_count) &&
        try_hold(followed)) {
        sweep(followed);
        atomic_store(&followed->is_held, false);
    }
    size_t slot = take_slot(followed);
    if (slot == FOLLOWED_CAPACITY)
        return;
    followed->bytes[slot] = sample->bytes / chance;
    followed->origins[slot].time_ns = now;
    followed->origins[slot].size = sample->size;
    keep_stack(&followed->origins[slot], sample->frames, sample->frame_count);
    uintptr_t handle = followed->weak.create(followed->weak.context, sample->object);
    if (handle)
        atomic_store(&followed->handles[slot], handle);
    else
        free_slot(followed, slot);
}

void followed_miss(struct followed *followed)
{
    atomic_fetch_add(&followed->offered_count, 1);
    atomic_fetch_add(&followed->missed_count, 1);
}

struct followed *followed_open(uint64_t key, const struct weak_handles *handles)
{
    struct followed *followed = agent_map(sizeof *followed);
    if (!followed)
        return NULL;
    followed->key = key;
    followed->weak = *handles;
    followed->random = agent_now();
    followed->threshold = PROFILE_SAMPLE_BYTES;
    followed->next_sweep_count = FEWEST_BETWEEN_SWEEPS;
    pthread_mutex_lock(&listed.lock);
    followed->next = listed.first;
    listed.first = followed;
    pthread_mutex_unlock(&listed.lock);
    return followed;
}

int64_t followed_handle_count(void)
{
    size_t count = 0;
    pthread_mutex_lock(&listed.lock);
    for (const struct followed *followed = listed.first; followed; followed = followed->next)
        count += atomic_load(&followed->count);
    pthread_mutex_unlock(&listed.lock);
    return (int64_t)count;
}

void followed_withdraw(struct followed *followed)
{
    pthread_mutex_lock(&listed.lock);
    struct followed **link = &listed.first;
    while (*link != followed)
        link = &(*link)->next;
    *link = followed->next;
    pthread_mutex_unlock(&listed.lock);
    while (!try_hold(followed))
        agent_sleep(MILLISECOND_NS);
}

void followed_close(struct followed *followed)
{
    agent_unmap(followed, sizeof *followed);
}

static bool await_hold(struct followed *followed)
{
    for (uint64_t start = agent_now(); !try_hold(followed); agent_sleep(MILLISECOND_NS / 10))
        if (agent_now() - start > HOLD_PATIENCE_NS)
            return false;
    return true;
}

void followed_hold(struct walk *walk)
{
    if (!walk->request.sample_key || !(walk->request.flags & TAKE_FULL))
        return;
    pthread_mutex_lock(&listed.lock);
    struct followed *followed = listed.first;
    while (followed && followed->key != walk->request.sample_key)
        followed = followed->next;
    walk->followed = followed && await_hold(followed) ? followed : NULL;
    pthread_mutex_unlock(&listed.lock);
    if (!walk->followed)
        return;
    followed->located_end = 0;
    agent_prefault(followed->addresses, end_of_slots(followed) * sizeof *followed->addresses);
    /* More would show in the estimates. */
    if (atomic_load(&followed->missed_count) > atomic_load(&followed->offered_count) / 100) {
        walk_add_note(walk, WIRE_NOTE_HANDLES_WATCHED);
        followed_release(walk);
    }
}

void followed_locate(struct walk *walk)
{
    struct followed *followed = walk->followed;
    if (!followed)
        return;
    followed->located_end = end_of_slots(followed);
    for (size_t slot = 0; slot < followed->located_end; slot++) {
        uintptr_t handle = atomic_load(&followed->handles[slot]);
        followed->addresses[slot] =
            handle ? followed->weak.read(followed->weak.context, handle) : 0;
    }
    walk->summary.flags |= SUMMARY_LIVE_SAMPLES;
}

static void send_sample(struct walk *walk, const struct followed *followed, size_t slot)
{
    const struct origin *origin = &followed->origins[slot];
    double bytes = followed->bytes[slot];
    /* Rounded up with the chance of the fraction, and alike in every snapshot. */
    double count = bytes / (double)origin->size + fraction_from(origin->time_ns, slot);
    const uint64_t numbers[] = {followed->addresses[slot], origin->time_ns, (uint64_t)count,
                                (uint64_t)(bytes + 0.5), origin->frame_count};
    walk_add_live_sample(walk, numbers, sizeof numbers / sizeof *numbers, origin->stack,
                         origin->stack_size);
}

void followed_send(struct walk *walk)
{
    const struct followed *followed = walk->followed;
    if (!followed)
        return;
    /* The pause is over, and with it its limit. */
    walk->stream.deadline_ns = UINT64_MAX;
    for (size_t slot = 0; slot < followed->located_end && walk->state == WALK_OK; slot++)
        if (followed->addresses[slot])
            send_sample(walk, followed, slot);
    followed_release(walk);
}

void followed_release(struct walk *walk)
{
    if (walk->followed)
        atomic_store(&walk->followed->is_held, false);
    walk->followed = NULL;
}
