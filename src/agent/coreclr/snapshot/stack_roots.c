#include "agent/coreclr/snapshot/stack_roots.h"

#include <string.h>

#include "agent/coreclr/host/api_types.h"
#include "agent/coreclr/host/profiler.h"
#include "agent/coreclr/host/rehearsed_memory.h"
#include "agent/coreclr/snapshot/stack_methods.h"

/* Words beyond these are sent in the pause, with only their thread's number for a name. */
enum { MAX_KEPT_WORDS = 1 << 17 };
enum { THREAD_NAME_CAPACITY = 64 };

struct kept_thread {
    uint32_t id; /* the system's */
    uint32_t word_count;
};

struct stack_roots {
    struct profiler *profiler;
    struct walk *walk;
    struct thread_reader reader;
    bool has_bounds;
    uint64_t unload_count; /* the profiler's, in the pause */
    size_t thread_count, word_count;
    struct stack_methods methods;
    struct rehearsed_memory memory;
    struct kept_thread threads[MAX_THREADS];
    struct stack_word words[MAX_KEPT_WORDS];
};

static void add_thread_number(struct text *name, uint32_t id)
{
    text_add(name, "thread ");
    text_add_number(name, id);
}

static void add_root(struct walk *walk, uintptr_t word, const struct text *name)
{
    walk_add_root(walk, ROOT_STACK | WIRE_ROOT_IS_CONSERVATIVE, word, name->chars);
}

/* --- In the pause, and in its rehearsal --- */

static bool keep_word(void *context, uintptr_t slot, uintptr_t word)
{
    struct stack_roots *roots = context;
    struct kept_thread *thread = &roots->threads[roots->thread_count];
    if (roots->word_count < MAX_KEPT_WORDS) {
        roots->words[roots->word_count++] = (struct stack_word){.slot = slot, .word = word};
        thread->word_count++;
    } else if (roots->memory.is_stopped) {
        char memory[THREAD_NAME_CAPACITY];
        struct text name = text_begin(memory, sizeof memory);
        add_thread_number(&name, thread->id);
        add_root(roots->walk, word, &name);
        return walk_tick(roots->walk);
    }
    return true;
}

static bool read_thread(struct stack_roots *roots, uintptr_t thread, struct thread_stack *stack,
                        uintptr_t *statics)
{
    struct kept_thread *kept = &roots->threads[roots->thread_count];
    *kept = (struct kept_thread){0};
    COM_CALL(roots->profiler->info, INFO_GET_THREAD_INFO, thread, &kept->id);
    bool is_read = thread_stack_find(&roots->reader, thread, stack) &&
                   thread_stack_visit(&roots->reader, stack, keep_word, roots) &&
                   thread_statics_array_find(&roots->reader, thread, statics);
    roots->thread_count++;
    return is_read;
}

/* The lock is taken for one thread at a time, as the program's threads need it to start and end. */
static void rehearse(struct stack_roots *roots)
{
    struct threads *threads = &roots->profiler->threads;
    for (bool has_more = true; has_more;) {
        struct thread_stack stack;
        uintptr_t statics = 0;
        pthread_mutex_lock(&threads->lock);
        has_more = roots->thread_count < threads->count;
        if (has_more)
            read_thread(roots, threads->ids[roots->thread_count], &stack, &statics);
        pthread_mutex_unlock(&threads->lock);
    }
    roots->thread_count = roots->word_count = 0;
}

struct stack_roots *stack_roots_prepare(struct profiler *profiler, struct walk *walk,
                                        bool has_collectible_code)
{
    struct stack_roots *roots = agent_map(sizeof *roots);
    if (!roots)
        return NULL;
    roots->profiler = profiler;
    roots->walk = walk;
    roots->reader.clr = &roots->memory.clr;
    rehearsed_memory_open(&roots->memory, &profiler->layout);
    roots->has_bounds = gc_bounds_read(&roots->memory.checked.clr, &roots->reader.bounds);
    if (roots->has_bounds) {
        stack_methods_open(&roots->methods, profiler, walk, has_collectible_code);
        rehearse(roots);
    }
    return roots;
}

static bool add_thread(struct stack_roots *roots, uintptr_t thread)
{
    enum { BYTES_A_TICK = 64 };
    struct thread_stack stack;
    uintptr_t statics = 0;
    size_t first = roots->word_count;
    if (!read_thread(roots, thread, &stack, &statics))
        return false;
    if (statics)
        walk_add_root(roots->walk, ROOT_THREAD_STATIC, statics, NULL);
    walk_skip_ahead(roots->walk, (uint32_t)((stack.end - stack.start) / BYTES_A_TICK));
    stack_methods_find(&roots->methods, &roots->memory.clr, &stack, roots->words + first,
                       roots->word_count - first);
    return walk_tick(roots->walk);
}

bool stack_roots_read(struct stack_roots *roots)
{
    struct threads *threads = &roots->profiler->threads;
    roots->memory.is_stopped = true;
    roots->unload_count = atomic_load(&roots->profiler->unload_count);
    pthread_mutex_lock(&threads->lock);
    bool has_all = roots->has_bounds && threads->is_whole;
    for (size_t i = 0; has_all && i < threads->count; i++)
        has_all = add_thread(roots, threads->ids[i]);
    pthread_mutex_unlock(&threads->lock);
    return has_all;
}

/* --- After it --- */

const char *stack_roots_note(const struct stack_roots *roots)
{
    return roots->has_bounds
               ? "a thread could not be read, so stacks and handles are missing; use --gc"
               : "with this runtime or GC only statics are roots";
}

/* The runtime passes a thread's name on to the system, which keeps its first 15 bytes. */
static void add_thread_name(struct text *name, uint32_t id)
{
    char memory[THREAD_NAME_CAPACITY], own_name[THREAD_NAME_CAPACITY];
    struct text path = text_begin(memory, sizeof memory);
    text_add(&path, "/proc/self/task/");
    text_add_number(&path, id);
    text_add(&path, "/comm");
    add_thread_number(name, id);
    if (!agent_read_file(path.chars, own_name, sizeof own_name))
        return;
    own_name[strcspn(own_name, "\n")] = '\0';
    text_add(name, " (");
    text_add(name, own_name);
    text_add(name, ")");
}

static bool add_method_name(const struct stack_roots *roots, uintptr_t function, struct text *name)
{
    struct profiler *profiler = roots->profiler;
    pthread_mutex_lock(&profiler->unload_lock);
    bool is_named = function && atomic_load(&profiler->unload_count) == roots->unload_count &&
                    method_add_name(profiler, function, name);
    pthread_mutex_unlock(&profiler->unload_lock);
    return is_named;
}

/* The runtime's native frames have many copies of what a method holds. */
static bool is_copy(const struct stack_word *words, size_t count, size_t at)
{
    enum { MOST_COMPARED = 256 };
    for (size_t i = 0; !words[at].function && i < count && i < MOST_COMPARED; i++)
        if (words[i].function && words[i].word == words[at].word)
            return true;
    return false;
}

static void add_words(const struct stack_roots *roots, const struct kept_thread *thread,
                      const struct stack_word *words)
{
    char thread_memory[THREAD_NAME_CAPACITY], memory[MAX_NAME_UNITS + 2 * THREAD_NAME_CAPACITY];
    struct text thread_name = text_begin(thread_memory, sizeof thread_memory), name = {0};
    add_thread_name(&thread_name, thread->id);
    for (size_t i = 0; i < thread->word_count; i++) {
        if (i == 0 || words[i].function != words[i - 1].function) {
            name = text_begin(memory, MAX_NAME_UNITS);
            bool has_method = add_method_name(roots, words[i].function, &name);
            /* However long the method's name, the thread's has room. */
            name.capacity = sizeof memory;
            text_add(&name, has_method ? " on " : "");
            text_add(&name, thread_name.chars);
        }
        if (!is_copy(words, thread->word_count, i))
            add_root(roots->walk, words[i].word, &name);
    }
}

void stack_roots_add(struct stack_roots *roots)
{
    /* The pause is over, and with it its limit. */
    roots->walk->stream.deadline_ns = UINT64_MAX;
    const struct stack_word *words = roots->words;
    for (size_t i = 0; i < roots->thread_count; words += roots->threads[i++].word_count)
        if (roots->threads[i].word_count)
            add_words(roots, &roots->threads[i], words);
}

void stack_roots_free(struct stack_roots *roots)
{
    if (!roots)
        return;
    stack_methods_close(&roots->methods);
    rehearsed_memory_close(&roots->memory);
    agent_unmap(roots, sizeof *roots);
}
