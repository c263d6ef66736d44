coreclr_sources += \
	src/agent/coreclr/host/background_gc.c src/agent/coreclr/host/background_gc.h \
	src/agent/coreclr/host/callbacks.c \
	src/agent/coreclr/host/class_check.c src/agent/coreclr/host/class_check.h \
	src/agent/coreclr/host/com.h \
	src/agent/coreclr/host/continuations.c src/agent/coreclr/host/continuations.h \
	src/agent/coreclr/host/events.c src/agent/coreclr/host/events.h \
	src/agent/coreclr/host/factory.c \
	src/agent/coreclr/host/field_names.c src/agent/coreclr/host/field_names.h \
	src/agent/coreclr/host/field_record.h \
	src/agent/coreclr/host/follower.c src/agent/coreclr/host/follower.h \
	src/agent/coreclr/host/gc_threads.c src/agent/coreclr/host/gc_threads.h \
	src/agent/coreclr/host/guest_count.c src/agent/coreclr/host/guest_count.h \
	src/agent/coreclr/host/image.c src/agent/coreclr/host/image.h \
	src/agent/coreclr/host/modules.c src/agent/coreclr/host/modules.h \
	src/agent/coreclr/host/object_layout.h \
	src/agent/coreclr/host/profiler.c src/agent/coreclr/host/profiler.h \
	src/agent/coreclr/host/row_table.c src/agent/coreclr/host/row_table.h \
	src/agent/coreclr/host/runtime.c \
	src/agent/coreclr/host/signature.c src/agent/coreclr/host/signature.h \
	src/agent/coreclr/host/static_storage.c src/agent/coreclr/host/static_storage.h \
	src/agent/coreclr/host/struct_index.c src/agent/coreclr/host/struct_index.h \
	src/agent/coreclr/host/suspension.c src/agent/coreclr/host/suspension.h \
	src/agent/coreclr/host/thread_storage.c src/agent/coreclr/host/thread_storage.h \
	src/agent/coreclr/host/threads.c src/agent/coreclr/host/threads.h \
	src/agent/coreclr/host/turns.c src/agent/coreclr/host/turns.h \
	src/agent/coreclr/host/type_digest.c src/agent/coreclr/host/type_digest.h \
	src/agent/coreclr/host/type_names.c src/agent/coreclr/host/type_names.h
