coreclr_sources += \
	src/agent/coreclr/collections.c \
	src/agent/coreclr/collections_background.c \
	src/agent/coreclr/collections_blocking.c \
	src/agent/coreclr/collections_books.c \
	src/agent/coreclr/collections_counter.c \
	src/agent/coreclr/collections_counter.h \
	src/agent/coreclr/collections_direct.c \
	src/agent/coreclr/collections_direct.h \
	src/agent/coreclr/collections_hold.c \
	src/agent/coreclr/collections_journal.c \
	src/agent/coreclr/collections_journal.h \
	src/agent/coreclr/collections_ledger.c \
	src/agent/coreclr/collections_ledger.h \
	src/agent/coreclr/collections_map.c \
	src/agent/coreclr/collections_map.h \
	src/agent/coreclr/collections_state.h
