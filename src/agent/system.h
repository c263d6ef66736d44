/* What the agents need from Linux. Include it in every file that calls libc's thread functions. */
#ifndef HEAPDB_AGENT_SYSTEM_H
#define HEAPDB_AGENT_SYSTEM_H

#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* glibc 2.34 gave these new versions. Asking for the first ones lets an agent that is built on a
 * new system load into a process on an old one. A static program has no versions. */
#if defined(__GLIBC__) && !defined(HEAPDB_STATIC) && (defined(__x86_64__) || defined(__aarch64__))
#ifdef __x86_64__
#define USE_FIRST_VERSION(name) __asm__(".symver " #name "," #name "@GLIBC_2.2.5")
#else
#define USE_FIRST_VERSION(name) __asm__(".symver " #name "," #name "@GLIBC_2.17")
#endif
#else
#define USE_FIRST_VERSION(name) struct unused_##name
#endif

#define AGENT_EXPORT __attribute__((visibility("default")))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

#define AGENT_THREAD_NAME "heapdb"

#define MILLISECOND_NS UINT64_C(1000000)
#define SECOND_NS UINT64_C(1000000000)

struct address_range {
    uintptr_t start, end;
};

/* Everything here but the threads may run while the world is stopped. */

uint64_t agent_now(void);
void agent_sleep(uint64_t ns);

/* Zeroed pages that cost nothing until they are touched; NULL on failure. What a forked child
 * writes to shared ones, the parent sees. */
void *agent_map(size_t size);
void *agent_map_shared(size_t size);
/* Takes NULL. */
void agent_unmap(void *memory, size_t size);
/* Those of every instance of the agent. One may be unmapped while it is visited. */
void agent_visit_maps(void (*visit)(void *context, void *memory, size_t size), void *context);
/* Touches pages now, so that a pause does not pay for their faults. Keeps their contents. */
void agent_prefault(void *memory, size_t size);

/* Reads a small file such as one in /proc, and ends it with a NUL. */
bool agent_read_file(const char *path, char *text, size_t capacity);
/* The decimal number at the start of the text, or 0. */
uint64_t agent_parse_number(const char *text);
/* By the kernel's count; 0 when unknown. */
uint64_t agent_resident_memory(void);
/* The process's resident memory, less what is discounted; or -1. */
int64_t agent_working_set(void);
/* Says how much of one of our maps is resident. That holds until it is unmapped. */
void agent_discount_memory(const void *memory, size_t resident_bytes);
/* When the process started, on the clock of `agent_now`, to about 10 ms; 0 when unknown. */
uint64_t agent_process_start(void);

/* For a descriptor that outlasts a moment, so that it is not counted as one of the program's.
 * Takes -1, and returns what it was given. */
int agent_mark_descriptor(int descriptor);
bool agent_has_marked(int descriptor);

bool agent_try_lock(pthread_mutex_t *lock);

/* The thread takes none of the signals that are meant for the program. */
bool agent_thread_start(pthread_t *thread, void *(*run)(void *), void *argument);
/* For a thread that the runtime never hears of: it takes no signal, and has a small stack. */
bool agent_helper_start(pthread_t *thread, void *(*run)(void *), void *argument);
void agent_thread_join(pthread_t thread);
void agent_thread_detach(pthread_t thread);

#endif
