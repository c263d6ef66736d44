coreclr_sources += \
	src/agent/coreclr/host/api_types.c src/agent/coreclr/host/api_types.h \
	src/agent/coreclr/host/background_gc.c src/agent/coreclr/host/background_gc.h \
	src/agent/coreclr/host/callbacks.c \
	src/agent/coreclr/host/class_memory.c src/agent/coreclr/host/class_memory.h \
	src/agent/coreclr/host/com.h \
	src/agent/coreclr/host/events.c src/agent/coreclr/host/events.h \
	src/agent/coreclr/host/factory.c \
	src/agent/coreclr/host/follower.c src/agent/coreclr/host/follower.h \
	src/agent/coreclr/host/frozen_heap.c src/agent/coreclr/host/frozen_heap.h \
	src/agent/coreclr/host/gc_threads.c src/agent/coreclr/host/gc_threads.h \
	src/agent/coreclr/host/guest_count.c src/agent/coreclr/host/guest_count.h \
	src/agent/coreclr/host/masks.c src/agent/coreclr/host/masks.h \
	src/agent/coreclr/host/modules.c src/agent/coreclr/host/modules.h \
	src/agent/coreclr/host/own_memory.c src/agent/coreclr/host/own_memory.h \
	src/agent/coreclr/host/own_objects.h \
	src/agent/coreclr/host/profiler.c src/agent/coreclr/host/profiler.h \
	src/agent/coreclr/host/rehearsed_memory.c src/agent/coreclr/host/rehearsed_memory.h \
	src/agent/coreclr/host/runtime.c \
	src/agent/coreclr/host/runtime_library.c src/agent/coreclr/host/runtime_library.h \
	src/agent/coreclr/host/runtime_metadata.c src/agent/coreclr/host/runtime_metadata.h \
	src/agent/coreclr/host/suspension.c src/agent/coreclr/host/suspension.h \
	src/agent/coreclr/host/threads.c src/agent/coreclr/host/threads.h \
	src/agent/coreclr/host/turns.c src/agent/coreclr/host/turns.h
