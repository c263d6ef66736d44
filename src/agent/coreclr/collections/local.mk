coreclr_sources += \
	src/agent/coreclr/collections/audit.c src/agent/coreclr/collections/audit.h \
	src/agent/coreclr/collections/background.c \
	src/agent/coreclr/collections/blocking.c \
	src/agent/coreclr/collections/books.c \
	src/agent/coreclr/collections/collections.c \
	src/agent/coreclr/collections/counter.c src/agent/coreclr/collections/counter.h \
	src/agent/coreclr/collections/direct.c src/agent/coreclr/collections/direct.h \
	src/agent/coreclr/collections/hold.c \
	src/agent/coreclr/collections/journal.c src/agent/coreclr/collections/journal.h \
	src/agent/coreclr/collections/ledger.c src/agent/coreclr/collections/ledger.h \
	src/agent/coreclr/collections/map.c src/agent/coreclr/collections/map.h \
	src/agent/coreclr/collections/state.h
