#include "agent/mono/profiling.h"

#include <mono/metadata/appdomain.h>
#include <mono/metadata/loader.h>

#include "agent/followed.h"
#include "agent/mono/gate.h"
#include "agent/mono/heap.h"
#include "agent/mono/methods.h"
#include "agent/mono/places.h"
#include "agent/mono/state.h"

/* glibc keeps room for a few such bytes in libraries that are loaded late; musl does not. */
#ifdef __GLIBC__
#define FAST_THREAD_LOCAL _Thread_local __attribute__((tls_model("initial-exec")))
#else
#define FAST_THREAD_LOCAL _Thread_local
#endif

/* So that the queue has room while the ledger is locked. */
enum { METHODS_BETWEEN_FLUSHES = 64 };

static MonoProfilerHandle handle;
static bool can_follow_allocations;

static _Atomic(struct session *) follower;
static _Atomic(struct profile *) open_profile;
static struct followed *followed; /* or NULL; it holds for as long as the profile is open */
static atomic_uint users;         /* the program's threads that are using it */
/* Code with a lower serial is older than the profile, and has not been listed yet. */
static _Atomic uint64_t unlisted_end;

struct stack {
    struct profile *profile;
    MonoDomain *domain;
    size_t count;
    uint64_t frames[WIRE_MAX_FRAMES];
};

struct listing {
    struct profile *profile;
    struct ledger_cursor cursor;
    bool has_more;
    struct profile_code code; /* the one in hand */
};

/* NULL, or one to give back. */
static struct profile *borrow_profile(void)
{
    if (!open_profile)
        return NULL;
    users++;
    struct profile *profile = open_profile;
    if (!profile)
        users--;
    return profile;
}

static void give_profile_back(void)
{
    users--;
}

static mono_bool add_frame(MonoMethod *method, int32_t native_offset, int32_t il_offset,
                           mono_bool is_managed, void *context)
{
    (void)il_offset;
    struct stack *stack = context;
    uint64_t frame =
        method ? methods_frame(stack->profile, method, stack->domain) : frame_of_method(0);
    stack->frames[stack->count++] =
        is_managed ? places_refine(stack->profile, frame, method, stack->domain, native_offset)
                   : frame;
    return stack->count == WIRE_MAX_FRAMES;
}

static void add_allocation(MonoObject *object, uint64_t size, double weight)
{
    struct stack stack;
    stack.profile = borrow_profile();
    if (!stack.profile)
        return;
    uintptr_t vtable = *(const uintptr_t *)object;
    stack.domain = mono_domain_get();
    stack.count = 0;
    if (stack.domain && gate_is_open())
        mono_stack_walk_no_il(add_frame, &stack);
    profile_add_allocation(stack.profile, &(struct profile_allocation){vtable, size, weight,
                                                                       stack.frames, stack.count});
    if (followed)
        followed_add(followed,
                     &(struct followed_sample){(uintptr_t)object, size, weight * (double)size,
                                               stack.frames, stack.count});
    give_profile_back();
}

static void count_allocation(MonoProfiler *profiler, MonoObject *object)
{
    (void)profiler;
    add_allocation(object, heap_ask_size(object), 1);
}

static void sample_allocation(MonoProfiler *profiler, MonoObject *object)
{
    (void)profiler;
    static FAST_THREAD_LOCAL struct profile_sampler sampler;
    uint64_t size = heap_ask_size(object);
    double weight = profile_sample(&sampler, size);
    if (unlikely(weight > 0))
        add_allocation(object, size, weight);
}

static void post_code(struct profile *profile, const struct compiled *code, bool is_listed)
{
    struct profile_code described = methods_add_for_code(profile, code);
    described.is_listed = is_listed;
    profile_add_code(profile, &described);
    methods_add_il_map(profile, code);
}

/* The method that Mono passes may be another that shares the code, or the one that it wraps. */
static void on_compiled(MonoProfiler *profiler, MonoMethod *method, MonoJitInfo *info)
{
    (void)profiler, (void)method;
    if (!info)
        return;
    void *start = mono_jit_info_get_code_start(info);
    struct compiled code = {.method = mono_jit_info_get_method(info),
                            .domain = mono_domain_get(),
                            .start = (uintptr_t)start,
                            .size = (uint32_t)mono_jit_info_get_code_size(info)};
    MonoDomain *root = mono_get_root_domain();
    if (!code.domain || (code.domain != root && mono_jit_info_table_find(root, start) == info))
        code.domain = root;
    if (code.domain != root)
        methods_expect_unloads();
    struct profile *profile = code.method && ledger_add(&code) ? borrow_profile() : NULL;
    if (profile) {
        post_code(profile, &code, false);
        give_profile_back();
    }
}

static void on_method_freed(MonoProfiler *profiler, MonoMethod *method)
{
    (void)profiler;
    for (struct compiled code; ledger_remove(method, NULL, &code);) {
        struct profile *profile = borrow_profile();
        if (!profile)
            continue;
        if (code.serial < unlisted_end)
            post_code(profile, &code, true);
        methods_unload(profile, &code);
        give_profile_back();
    }
}

void profiling_unload_domain(MonoDomain *domain)
{
    struct profile *profile = borrow_profile();
    struct ledger_cursor cursor = {.end = UINT64_MAX};
    for (struct compiled code; ledger_next(&cursor, &code);) {
        if (code.domain == domain && ledger_remove(code.method, domain, &code) && profile &&
            code.serial < unlisted_end)
            post_code(profile, &code, true);
    }
    if (profile) {
        methods_unload_domain(profile, domain);
        give_profile_back();
    }
}

void profiling_prepare(MonoProfilerHandle profiler, bool wants_allocations)
{
    handle = profiler;
    can_follow_allocations = wants_allocations && mono_profiler_enable_allocations();
    mono_profiler_set_jit_done_callback(profiler, on_compiled);
    mono_profiler_set_method_free_callback(profiler, on_method_freed);
}

static void add_listed_code(void *context)
{
    struct listing *listing = context;
    listing->code.is_listed = true;
    profile_add_code(listing->profile, &listing->code);
}

/* The hold keeps domains from freeing methods. A dynamic method's code may go meanwhile, but while
 * a profiler is loaded, Mono never frees the method itself. */
static void list_some_code(void *context)
{
    struct listing *listing = context;
    for (int i = 0; i < METHODS_BETWEEN_FLUSHES; i++) {
        struct compiled code;
        listing->has_more = ledger_next(&listing->cursor, &code);
        if (!listing->has_more)
            return;
        listing->code = methods_add_for_code(listing->profile, &code);
        ledger_if_live(&code, add_listed_code, listing);
        methods_add_il_map(listing->profile, &code);
    }
}

static void list_old_code(struct session *session, struct profile *profile)
{
    struct listing listing = {
        .profile = profile, .cursor = {.end = unlisted_end}, .has_more = unlisted_end > 1};
    while (listing.has_more && session_flush(session) && gate_hold(UINT64_MAX)) {
        if (!gate_call(list_some_code, &listing))
            listing.has_more = false;
        gate_release();
    }
    unlisted_end = 0;
}

static void set_allocation_callback(MonoProfilerGCAllocationCallback callback)
{
    if (!gate_enter())
        return;
    mono_profiler_set_gc_allocation_callback(handle, callback);
    gate_leave();
}

/* It lasts through finalization, as a snapshot counts what waits for that. */
static uintptr_t create_handle(void *unused, uintptr_t object)
{
    (void)unused;
    return mono_gchandle_new_weakref((MonoObject *)object, true);
}

static uintptr_t read_handle(void *unused, uintptr_t weak)
{
    (void)unused;
    return (uintptr_t)mono_gchandle_get_target((uint32_t)weak);
}

static void destroy_handle(void *unused, uintptr_t weak)
{
    (void)unused;
    mono_gchandle_free((uint32_t)weak);
}

static bool start_following_objects(const struct session *session)
{
    static const struct weak_handles handles = {create_handle, read_handle, destroy_handle, NULL};
    if (!session->sample_key)
        return true;
    followed = followed_open(session->sample_key, &handles);
    return followed != NULL;
}

static void destroy_all_handles(void *unused)
{
    (void)unused;
    followed_destroy_handles(followed, false);
}

static void stop_following_objects(void)
{
    if (!followed)
        return;
    followed_withdraw(followed);
    if (gate_is_open())
        gate_call(destroy_all_handles, NULL);
    followed_close(followed);
    followed = NULL;
}

bool profiling_follow(struct session *session, uint32_t flags)
{
    if ((flags & FOLLOW_ALLOC) && !can_follow_allocations)
        return session_fail(session, FAILURE_UNSUPPORTED,
                            "Mono reports allocations only if told to at start-up; start the "
                            "program with --profile=heapdb:alloc, or with `heapdb record --alloc`");
    struct session *none = NULL;
    if (!atomic_compare_exchange_strong(&follower, &none, session))
        return session_fail(session, FAILURE_BUSY,
                            "another recorder follows this program's allocations or code; stop it "
                            "first");
    struct profile *profile = start_following_objects(session) ? profile_open(session) : NULL;
    if (!profile) {
        stop_following_objects();
        follower = NULL;
        return fail_for_memory(session);
    }
    places_reset();
    unlisted_end = UINT64_MAX;
    open_profile = profile;
    unlisted_end = ledger_next_serial();
    if (!(flags & FOLLOW_RUNDOWN_END))
        list_old_code(session, profile);
    if (flags & FOLLOW_ALLOC)
        set_allocation_callback(flags & FOLLOW_ALLOC_EXACT ? count_allocation : sample_allocation);
    return true;
}

void profiling_tick(struct session *session)
{
    if (follower == session)
        profile_tick(open_profile);
}

void profiling_unfollow(struct session *session)
{
    if (follower != session)
        return;
    struct profile *profile = open_profile;
    set_allocation_callback(NULL);
    list_old_code(session, profile);
    open_profile = NULL;
    while (users) {
        session_flush(session);
        agent_sleep(MILLISECOND_NS);
    }
    stop_following_objects();
    profile_close(profile);
    follower = NULL;
}
