coreclr_sources += \
	src/agent/coreclr/api_visit.c src/agent/coreclr/api_visit.h \
	src/agent/coreclr/background_gc.c src/agent/coreclr/background_gc.h \
	src/agent/coreclr/callbacks.c \
	src/agent/coreclr/capture.c src/agent/coreclr/capture.h \
	src/agent/coreclr/class_check.c src/agent/coreclr/class_check.h \
	src/agent/coreclr/collections.c \
	src/agent/coreclr/collections_audit.c src/agent/coreclr/collections_audit.h \
	src/agent/coreclr/collections_background.c \
	src/agent/coreclr/collections_blocking.c \
	src/agent/coreclr/collections_books.c \
	src/agent/coreclr/collections_counter.c src/agent/coreclr/collections_counter.h \
	src/agent/coreclr/collections_direct.c src/agent/coreclr/collections_direct.h \
	src/agent/coreclr/collections_hold.c \
	src/agent/coreclr/collections_journal.c src/agent/coreclr/collections_journal.h \
	src/agent/coreclr/collections_ledger.c src/agent/coreclr/collections_ledger.h \
	src/agent/coreclr/collections_map.c src/agent/coreclr/collections_map.h \
	src/agent/coreclr/collections_state.h \
	src/agent/coreclr/com.h \
	src/agent/coreclr/continuations.c src/agent/coreclr/continuations.h \
	src/agent/coreclr/estimate.c src/agent/coreclr/estimate.h \
	src/agent/coreclr/events.c src/agent/coreclr/events.h \
	src/agent/coreclr/factory.c \
	src/agent/coreclr/field_names.c src/agent/coreclr/field_names.h \
	src/agent/coreclr/field_record.h \
	src/agent/coreclr/follower.c src/agent/coreclr/follower.h \
	src/agent/coreclr/fork_walk.c src/agent/coreclr/fork_walk.h \
	src/agent/coreclr/gc_regions.c src/agent/coreclr/gc_regions.h \
	src/agent/coreclr/gc_threads.c src/agent/coreclr/gc_threads.h \
	src/agent/coreclr/gc_walk.c src/agent/coreclr/gc_walk.h \
	src/agent/coreclr/guest_count.c src/agent/coreclr/guest_count.h \
	src/agent/coreclr/heap_sample.c src/agent/coreclr/heap_sample.h \
	src/agent/coreclr/heap_walk.c src/agent/coreclr/heap_walk.h \
	src/agent/coreclr/image.c src/agent/coreclr/image.h \
	src/agent/coreclr/known_classes.c src/agent/coreclr/known_classes.h \
	src/agent/coreclr/loaded_types.c src/agent/coreclr/loaded_types.h \
	src/agent/coreclr/modules.c src/agent/coreclr/modules.h \
	src/agent/coreclr/object_layout.h \
	src/agent/coreclr/profiler.c src/agent/coreclr/profiler.h \
	src/agent/coreclr/range_walk.c src/agent/coreclr/range_walk.h \
	src/agent/coreclr/residency.c src/agent/coreclr/residency.h \
	src/agent/coreclr/row_table.c src/agent/coreclr/row_table.h \
	src/agent/coreclr/runtime.c \
	src/agent/coreclr/signature.c src/agent/coreclr/signature.h \
	src/agent/coreclr/static_list.h \
	src/agent/coreclr/static_roots.c \
	src/agent/coreclr/static_storage.c src/agent/coreclr/static_storage.h \
	src/agent/coreclr/statics.c src/agent/coreclr/statics.h \
	src/agent/coreclr/struct_index.c src/agent/coreclr/struct_index.h \
	src/agent/coreclr/suspension.c src/agent/coreclr/suspension.h \
	src/agent/coreclr/thread_storage.c src/agent/coreclr/thread_storage.h \
	src/agent/coreclr/threads.c src/agent/coreclr/threads.h \
	src/agent/coreclr/tracing.c src/agent/coreclr/tracing.h \
	src/agent/coreclr/tracing_allocations.c \
	src/agent/coreclr/tracing_code.c \
	src/agent/coreclr/tracing_names.c \
	src/agent/coreclr/tracing_older.c \
	src/agent/coreclr/tracing_origin.c \
	src/agent/coreclr/tracing_rundown.c \
	src/agent/coreclr/tracing_stack.c src/agent/coreclr/tracing_stack.h \
	src/agent/coreclr/turns.c src/agent/coreclr/turns.h \
	src/agent/coreclr/type_digest.c src/agent/coreclr/type_digest.h \
	src/agent/coreclr/type_names.c src/agent/coreclr/type_names.h

pkglib_LTLIBRARIES += libheapdb-coreclr.la
libheapdb_coreclr_la_SOURCES = $(agent_sources) $(coreclr_sources) src/agent/coreclr/follower_list.c
libheapdb_coreclr_la_LDFLAGS = $(agent_ldflags)
