coreclr_sources += \
	src/agent/coreclr/tracing/allocations.c \
	src/agent/coreclr/tracing/code.c \
	src/agent/coreclr/tracing/names.c \
	src/agent/coreclr/tracing/older.c \
	src/agent/coreclr/tracing/origin.c \
	src/agent/coreclr/tracing/places.c \
	src/agent/coreclr/tracing/rundown.c \
	src/agent/coreclr/tracing/stack.c src/agent/coreclr/tracing/stack.h \
	src/agent/coreclr/tracing/survivors.c \
	src/agent/coreclr/tracing/tracing.c src/agent/coreclr/tracing/tracing.h
