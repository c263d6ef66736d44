/* Posting methods, code and unloads, and remembering which methods have a number. */
#include "agent/profile_state.h"

/* These messages are built on the stacks of the program's threads. */
enum { MAX_NAME_SIZE = 2048, MAX_MODULE_SIZE = 256 };

#define KEY_BEING_WRITTEN UINTPTR_MAX

static struct method_slot *window_of(struct profile *profile, uintptr_t key)
{
    return &profile->methods[(key * UINT64_C(0x9e3779b97f4a7c15)) >> (64 - METHOD_SLOT_BITS)];
}

uint64_t profile_find_method(struct profile *profile, uintptr_t key)
{
    struct method_slot *slot = window_of(profile, key);
    for (struct method_slot *end = slot + METHOD_WINDOW; slot < end; slot++) {
        if (atomic_load(&slot->key) == key) {
            uint64_t number = atomic_load(&slot->number);
            return key && atomic_load(&slot->key) == key ? number : 0;
        }
    }
    return 0;
}

static void forget_method(struct profile *profile, uintptr_t key)
{
    struct method_slot *slot = window_of(profile, key);
    for (struct method_slot *end = slot + METHOD_WINDOW; slot < end; slot++) {
        uintptr_t expected = key;
        if (atomic_load(&slot->key) == key)
            atomic_compare_exchange_strong(&slot->key, &expected, 0);
    }
}

static void remember_method(struct profile *profile, const struct profile_method *method,
                            uint64_t number)
{
    struct method_slot *slot = window_of(profile, method->key);
    for (struct method_slot *end = slot + METHOD_WINDOW; slot < end; slot++) {
        uintptr_t empty = 0;
        if (atomic_compare_exchange_strong(&slot->key, &empty, KEY_BEING_WRITTEN)) {
            atomic_store(&slot->number, number);
            atomic_store(&slot->owner, method->has_other_owners ? ANY_OWNER : method->owner);
            atomic_store(&slot->key, method->key);
            return;
        }
    }
}

void profile_lose_code(struct profile *profile)
{
    atomic_fetch_add(&profile->lost_code_events, 1);
}

static bool post_code_event(struct profile *profile, struct message *message, bool may_wait)
{
    if (profile_post(profile, message, may_wait))
        return true;
    profile_lose_code(profile);
    return false;
}

static void add_cut_text(struct message *message, const char *chars, size_t capacity)
{
    char memory[MAX_NAME_SIZE];
    struct text text = text_begin(memory, capacity);
    text_add(&text, chars ? chars : "");
    message_text(message, text.chars);
}

uint64_t profile_add_method(struct profile *profile, const struct profile_method *method)
{
    uint64_t number = atomic_fetch_add(&profile->last_method_number, 1) + 1;
    uint8_t memory[2 * MAX_NAME_SIZE + MAX_MODULE_SIZE + 128];
    struct message message = message_begin(memory, sizeof memory, WIRE_METHOD);
    message_u(&message, number);
    message_u(&message, method->key);
    message_u(&message, method->owner);
    message_u(&message, method->flags);
    message_u(&message, method->token);
    add_cut_text(&message, method->name, MAX_NAME_SIZE);
    add_cut_text(&message, method->signature, MAX_NAME_SIZE);
    add_cut_text(&message, method->module, MAX_MODULE_SIZE);
    forget_method(profile, method->key);
    if (!post_code_event(profile, &message, atomic_load(&profile->is_listing)))
        return 0;
    remember_method(profile, method, number);
    return number;
}

void profile_add_code(struct profile *profile, const struct profile_code *code)
{
    if (!code->start || !code->size || code->size > WIRE_MAX_CODE_SIZE)
        return;
    uint8_t memory[96];
    struct message message = message_begin(memory, sizeof memory, WIRE_CODE);
    message_u(&message, code->time_ns ? code->time_ns : agent_now());
    message_u(&message, code->method_number);
    message_u(&message, code->owner);
    message_u(&message, code->start);
    message_u(&message, code->size);
    message_u(&message, code->kind);
    message_u(&message, code->is_listed);
    post_code_event(profile, &message, atomic_load(&profile->is_listing));
}

void profile_add_il_map(struct profile *profile, uintptr_t start, const struct il_offset *offsets,
                        size_t count)
{
    uint8_t memory[PROFILE_MAX_IL_OFFSETS * 10 + 64];
    struct message message = message_begin(memory, sizeof memory, WIRE_IL_MAP);
    message_u(&message, start);
    for (size_t i = 0; i < count && i < PROFILE_MAX_IL_OFFSETS; i++) {
        message_u(&message, offsets[i].native_offset);
        message_s(&message, offsets[i].il_offset);
    }
    if (count)
        post_code_event(profile, &message, atomic_load(&profile->is_listing));
}

static void post_unload(struct profile *profile, uintptr_t key_or_owner)
{
    uint8_t memory[48];
    struct message message = message_begin(memory, sizeof memory, WIRE_UNLOAD);
    message_u(&message, agent_now());
    message_u(&message, key_or_owner);
    post_code_event(profile, &message, atomic_load(&profile->is_listing));
    atomic_fetch_add(&profile->epoch, 1);
}

void profile_unload_method(struct profile *profile, uintptr_t key)
{
    forget_method(profile, key);
    post_unload(profile, key);
}

void profile_unload_owner(struct profile *profile, uintptr_t owner)
{
    for (size_t i = 0; i < sizeof profile->methods / sizeof *profile->methods; i++) {
        struct method_slot *slot = &profile->methods[i];
        uintptr_t key = atomic_load(&slot->key);
        uintptr_t its_owner = atomic_load(&slot->owner);
        if (key && key != KEY_BEING_WRITTEN && (its_owner == owner || its_owner == ANY_OWNER))
            atomic_compare_exchange_strong(&slot->key, &key, 0);
    }
    post_unload(profile, owner);
}

uint64_t profile_epoch(const struct profile *profile)
{
    return atomic_load(&profile->epoch);
}

void profile_set_listing(struct profile *profile, bool is_listing)
{
    atomic_store(&profile->is_listing, is_listing);
}
