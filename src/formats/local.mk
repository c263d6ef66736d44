core_sources += \
	src/formats/allocation_stacks.c \
	src/formats/buffer.c src/formats/buffer.h \
	src/formats/fast_reader.c src/formats/fast_reader.h \
	src/formats/fast_writer.c src/formats/fast_writer.h \
	src/formats/folded.c \
	src/formats/gcdump.c src/formats/gcdump.h \
	src/formats/gcdump_export.c src/formats/gcdump_export.h \
	src/formats/gcdump_import.c src/formats/gcdump_import.h \
	src/formats/gcdump_names.c src/formats/gcdump_names.h \
	src/formats/gcdump_roots.c src/formats/gcdump_roots.h \
	src/formats/input.c src/formats/input.h \
	src/formats/inputs.c src/formats/inputs.h \
	src/formats/kinds.c src/formats/kinds.h \
	src/formats/origin.c src/formats/origin.h \
	src/formats/output_file.c src/formats/output_file.h \
	src/formats/pprof.c \
	src/formats/retained_stacks.c \
	src/formats/sparse_copy.c src/formats/sparse_copy.h \
	src/formats/stack_export.h \
	src/formats/stack_sources.h \
	src/formats/stack_tree.c src/formats/stack_tree.h \
	src/formats/wrappers.c src/formats/wrappers.h

include src/report/page/local.mk

# Needs clang and its libFuzzer. Dumps that you put in fuzz/gcdump-corpus join the seeds.
.PHONY: fuzz-gcdump
fuzz-gcdump: unit-tests$(EXEEXT)
	$(MKDIR_P) fuzz/gcdump-corpus
	HEAPDB_FUZZ_SEEDS=fuzz/gcdump-corpus ./unit-tests$(EXEEXT) gcdump
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(DEFS) \
		$(AM_CPPFLAGS) -o fuzz/gcdump $(addprefix $(top_srcdir)/,tests/fuzz/gcdump.c \
			$(filter src/base/%.c src/store/%.c src/formats/fast_reader.c src/formats/gcdump%.c, \
				$(filter-out %_export.c,$(core_sources)))) $(CORE_LIBS) -lm
	fuzz/gcdump -max_total_time=$(or $(FUZZ_SECONDS),60) -artifact_prefix=fuzz/ fuzz/gcdump-corpus
