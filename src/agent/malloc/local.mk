agent_sources += \
	src/agent/malloc/arenas.c \
	src/agent/malloc/caches.c \
	src/agent/malloc/chunks.c \
	src/agent/malloc/glibc.h \
	src/agent/malloc/heap.h \
	src/agent/malloc/libraries.c \
	src/agent/malloc/libraries.h \
	src/agent/malloc/owners.c \
	src/agent/malloc/owners.h \
	src/agent/malloc/pages.c \
	src/agent/malloc/sizes.c \
	src/agent/malloc/sizes.h \
	src/agent/malloc/survey.c \
	src/agent/malloc/survey.h
