core_sources += \
	src/base/array.c src/base/array.h \
	src/base/console.c src/base/console.h \
	src/base/error.c src/base/error.h \
	src/base/map.c src/base/map.h \
	src/base/memory_limit.c src/base/memory_limit.h \
	src/base/pattern.c src/base/pattern.h \
	src/base/proc_files.c src/base/proc_files.h \
	src/base/text.c src/base/text.h \
	src/base/units.c src/base/units.h
