agent_sources += \
	src/agent/profile.c \
	src/agent/profile.h \
	src/agent/profile_code.c \
	src/agent/profile_sites.c \
	src/agent/profile_state.h

coreclr_sources += \
	src/agent/coreclr/tracing.h \
	src/agent/coreclr/tracing_allocations.c \
	src/agent/coreclr/tracing_code.c \
	src/agent/coreclr/tracing_names.c \
	src/agent/coreclr/tracing_rundown.c \
	src/agent/coreclr/tracing_stack.c \
	src/agent/coreclr/tracing_stack.h

# tracing_stack.c follows frame pointers from the agent's callbacks out to managed code.
AM_CFLAGS += -fno-omit-frame-pointer
