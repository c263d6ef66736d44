if HAVE_MONO
pkglib_LTLIBRARIES += libmono-profiler-heapdb.la
endif

libmono_profiler_heapdb_la_SOURCES = $(agent_sources) \
	src/agent/mono/calls.c \
	src/agent/mono/calls.h \
	src/agent/mono/collections.c \
	src/agent/mono/collections.h \
	src/agent/mono/estimate.c \
	src/agent/mono/estimate.h \
	src/agent/mono/exports.h \
	src/agent/mono/fields.c \
	src/agent/mono/fields.h \
	src/agent/mono/gate.c \
	src/agent/mono/gate.h \
	src/agent/mono/heap.c \
	src/agent/mono/heap.h \
	src/agent/mono/ledger.c \
	src/agent/mono/ledger.h \
	src/agent/mono/main.c \
	src/agent/mono/methods.c \
	src/agent/mono/methods.h \
	src/agent/mono/names.c \
	src/agent/mono/names.h \
	src/agent/mono/old_space.c \
	src/agent/mono/old_space.h \
	src/agent/mono/pause.c \
	src/agent/mono/pause.h \
	src/agent/mono/places.c \
	src/agent/mono/places.h \
	src/agent/mono/profiling.c \
	src/agent/mono/profiling.h \
	src/agent/mono/quick_counts.c \
	src/agent/mono/quick_counts.h \
	src/agent/mono/ranges.c \
	src/agent/mono/ranges.h \
	src/agent/mono/roots.c \
	src/agent/mono/roots.h \
	src/agent/mono/runtime_memory.c \
	src/agent/mono/runtime_memory.h \
	src/agent/mono/settings.c \
	src/agent/mono/settings.h \
	src/agent/mono/sgen.c \
	src/agent/mono/sgen.h \
	src/agent/mono/snapshot.c \
	src/agent/mono/snapshot.h \
	src/agent/mono/special_statics.c \
	src/agent/mono/special_statics.h \
	src/agent/mono/stacks.c \
	src/agent/mono/stacks.h \
	src/agent/mono/state.h \
	src/agent/mono/value_fields.c \
	src/agent/mono/value_fields.h \
	src/agent/mono/statics.c \
	src/agent/mono/statics.h
# Mono's own symbols are found in the process that loads the agent.
libmono_profiler_heapdb_la_CPPFLAGS = $(AM_CPPFLAGS) $(patsubst -I%,-isystem%,$(MONO_CFLAGS))
libmono_profiler_heapdb_la_LDFLAGS = $(agent_ldflags)
