agent_sources += \
	src/agent/call_methods.c src/agent/call_methods.h \
	src/agent/call_notes.c src/agent/call_notes.h \
	src/agent/channel.c src/agent/channel.h \
	src/agent/checkpoints.c src/agent/checkpoints.h \
	src/agent/child.c src/agent/child.h \
	src/agent/class_table.c src/agent/class_table.h \
	src/agent/commands.c \
	src/agent/crew.c src/agent/crew.h \
	src/agent/digest.c src/agent/digest.h \
	src/agent/farewell.c src/agent/farewell.h \
	src/agent/followed.c src/agent/followed.h \
	src/agent/heapdb.h \
	src/agent/message.c src/agent/message.h \
	src/agent/naming.c src/agent/naming.h \
	src/agent/options.c src/agent/options.h \
	src/agent/peek.c src/agent/peek.h \
	src/agent/profile.c src/agent/profile.h \
	src/agent/profile_code.c \
	src/agent/profile_places.c src/agent/profile_places.h \
	src/agent/profile_sites.c \
	src/agent/profile_state.h \
	src/agent/queue.c src/agent/queue.h \
	src/agent/resident.c src/agent/resident.h \
	src/agent/session.c src/agent/session.h \
	src/agent/stream.c src/agent/stream.h \
	src/agent/system.c src/agent/system.h \
	src/agent/value_layout.c src/agent/value_layout.h \
	src/agent/walk.c src/agent/walk.h \
	src/agent/walk_values.c src/agent/walk_values.h \
	src/agent/word_packer.c src/agent/word_packer.h

include src/agent/malloc/local.mk
include src/agent/memory/local.mk

include_HEADERS = src/agent/heapdb.h

# An agent links libc alone, and exports only what is marked AGENT_EXPORT.
agent_ldflags = -module -avoid-version -shared -Wl,-z,now

# coreclr/tracing/stack.c follows frame pointers from the agent's callbacks out to managed code.
AM_CFLAGS += -fno-omit-frame-pointer -momit-leaf-frame-pointer
