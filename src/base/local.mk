core_sources += \
	src/base/array.c src/base/array.h \
	src/base/bounded_text.c \
	src/base/class_glob.c src/base/class_glob.h \
	src/base/clock.h \
	src/base/console.c src/base/console.h \
	src/base/cpu.c src/base/cpu.h \
	src/base/error.c src/base/error.h \
	src/base/map.c src/base/map.h \
	src/base/memory_limit.c src/base/memory_limit.h \
	src/base/pattern.c src/base/pattern.h \
	src/base/proc_files.c src/base/proc_files.h \
	src/base/span.c src/base/span.h \
	src/base/text.c src/base/text.h \
	src/base/type_fit.c src/base/type_fit.h \
	src/base/type_name.c src/base/type_name.h \
	src/base/units.c src/base/units.h \
	src/base/cpu_limit.c src/base/cpu_limit.h \
	src/base/workers.c src/base/workers.h

agent_sources += src/base/bounded_text.c src/base/bounded_text.h

# The files that use FOR_AVX2 of cpu.h. Under the agents' -momit-leaf-frame-pointer, gcc inlines
# nothing into such a function, which then only calls the portable code.
avx2_objects = src/record/address_index.lo src/store/chunk.lo src/store/chunk_refs.lo \
	src/store/column.lo
$(avx2_objects): AM_CFLAGS += -mno-omit-leaf-frame-pointer
