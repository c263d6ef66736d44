/* What Mono exports for its own profilers, but declares in no installed header. */
#ifndef HEAPDB_AGENT_MONO_EXPORTS_H
#define HEAPDB_AGENT_MONO_EXPORTS_H

#include <mono/metadata/class.h>

/* Mono's MonoDebugLineNumberEntry. */
struct line_number {
    uint32_t il_offset, native_offset;
};

/* A tools thread may call the runtime, and is not stopped with the world. */
void mono_threads_attach_tools_thread(void);
void *mono_thread_info_current_unchecked(void);

/* A thread must be in a GC-safe region while it blocks, or the world cannot be stopped. */
void *mono_threads_enter_gc_safe_region(void **stack_data);
void mono_threads_exit_gc_safe_region(void *cookie, void **stack_data);
void *mono_threads_enter_gc_unsafe_region(void **stack_data);
void mono_threads_exit_gc_unsafe_region(void *cookie, void **stack_data);

MonoGenericContext *mono_class_get_context(MonoClass *klass);

unsigned monoeg_g_direct_hash(const void *key);

#endif
