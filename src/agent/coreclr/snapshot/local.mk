coreclr_sources += \
	src/agent/coreclr/snapshot/api_visit.c src/agent/coreclr/snapshot/api_visit.h \
	src/agent/coreclr/snapshot/calls.c src/agent/coreclr/snapshot/calls.h \
	src/agent/coreclr/snapshot/capture.c src/agent/coreclr/snapshot/capture.h \
	src/agent/coreclr/snapshot/census.c src/agent/coreclr/snapshot/census.h \
	src/agent/coreclr/snapshot/estimate.c src/agent/coreclr/snapshot/estimate.h \
	src/agent/coreclr/snapshot/fork_walk.c src/agent/coreclr/snapshot/fork_walk.h \
	src/agent/coreclr/snapshot/gc_walk.c src/agent/coreclr/snapshot/gc_walk.h \
	src/agent/coreclr/snapshot/gc_roots.c src/agent/coreclr/snapshot/gc_roots.h \
	src/agent/coreclr/snapshot/heap_sample.c src/agent/coreclr/snapshot/heap_sample.h \
	src/agent/coreclr/snapshot/heap_walk.c src/agent/coreclr/snapshot/heap_walk.h \
	src/agent/coreclr/snapshot/known_classes.c src/agent/coreclr/snapshot/known_classes.h \
	src/agent/coreclr/snapshot/method.c src/agent/coreclr/snapshot/method.h \
	src/agent/coreclr/snapshot/native_owners.c src/agent/coreclr/snapshot/native_owners.h \
	src/agent/coreclr/snapshot/object_values.c src/agent/coreclr/snapshot/object_values.h \
	src/agent/coreclr/snapshot/object_writer.h \
	src/agent/coreclr/snapshot/range_walk.c src/agent/coreclr/snapshot/range_walk.h \
	src/agent/coreclr/snapshot/residency.c src/agent/coreclr/snapshot/residency.h \
	src/agent/coreclr/snapshot/runtime_memory.c src/agent/coreclr/snapshot/runtime_memory.h \
	src/agent/coreclr/snapshot/stack_methods.c src/agent/coreclr/snapshot/stack_methods.h \
	src/agent/coreclr/snapshot/stack_roots.c src/agent/coreclr/snapshot/stack_roots.h \
	src/agent/coreclr/snapshot/statics_state.h \
	src/agent/coreclr/snapshot/static_roots.c \
	src/agent/coreclr/snapshot/statics.c src/agent/coreclr/snapshot/statics.h \
	src/agent/coreclr/snapshot/walkers.c src/agent/coreclr/snapshot/walkers.h
