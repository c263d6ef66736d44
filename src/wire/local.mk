core_sources += \
	src/wire/calls.h \
	src/wire/decoder.c src/wire/decoder.h \
	src/wire/diagnostics.h \
	src/wire/heap.h \
	src/wire/malloc.h \
	src/wire/memory_kinds.h \
	src/wire/objects.h \
	src/wire/places.h \
	src/wire/profile.h \
	src/wire/rendezvous.h \
	src/wire/string_hash.h \
	src/wire/values.h \
	src/wire/varint.h \
	src/wire/wire.h
