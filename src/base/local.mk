core_sources += \
	src/base/array.c src/base/array.h \
	src/base/error.c src/base/error.h \
	src/base/map.c src/base/map.h

unit_suite_sources += tests/unit/map_test.c
