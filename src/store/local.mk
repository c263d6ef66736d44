core_sources += \
	src/store/cache.c src/store/cache.h \
	src/store/call_block.c src/store/call_block.h \
	src/store/calls.c src/store/calls.h \
	src/store/census.c src/store/census.h \
	src/store/census_sweep.c src/store/census_sweep.h \
	src/store/checksum.h \
	src/store/chunk.c src/store/chunk.h \
	src/store/chunk_queue.c src/store/chunk_queue.h \
	src/store/chunk_refs.c \
	src/store/chunk_values.c \
	src/store/class_catalog.c \
	src/store/classes.c src/store/classes.h \
	src/store/column.c src/store/column.h \
	src/store/disk.c src/store/disk.h \
	src/store/internal.h \
	src/store/live_samples.c src/store/live_samples.h \
	src/store/log.c src/store/log.h \
	src/store/memory_rows.c \
	src/store/merge.c src/store/merge.h \
	src/store/object_contents.c \
	src/store/object_reader.c src/store/object_reader.h \
	src/store/objects.c src/store/objects.h \
	src/store/older.c src/store/older.h \
	src/store/process_memory.c src/store/process_memory.h \
	src/store/profile_code.c src/store/profile_code.h \
	src/store/profile_lines.c src/store/profile_lines.h \
	src/store/profile_query.c src/store/profile_query.h \
	src/store/profile_samples.c src/store/profile_samples.h \
	src/store/query.c src/store/query.h \
	src/store/read_ahead.c src/store/read_ahead.h \
	src/store/recording.c src/store/recording.h \
	src/store/recording_tables.c \
	src/store/ring.c src/store/ring.h \
	src/store/roots.c \
	src/store/schema.c src/store/schema.h \
	src/store/side_files.c \
	src/store/snapshot.c src/store/snapshot.h \
	src/store/snapshot_writer.c src/store/snapshot_writer.h \
	src/store/store.c src/store/store.h \
	src/store/transaction.c \
	src/store/value_cursor.c src/store/value_cursor.h \
	src/store/value_layout.c src/store/value_layout.h \
	src/store/verify.c src/store/verify.h

EXTRA_DIST += tests/formats

# Needs clang and its libFuzzer. `make fuzz-chunk FUZZ_SECONDS=3600` runs it for longer.
.PHONY: fuzz-chunk
fuzz-chunk: unit-tests$(EXEEXT)
	$(MKDIR_P) fuzz/chunk-corpus
	HEAPDB_FUZZ_SEEDS=fuzz/chunk-corpus ./unit-tests$(EXEEXT) chunk
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION $(AM_CPPFLAGS) -o fuzz/chunk \
		$(addprefix $(top_srcdir)/,tests/fuzz/chunk_fuzz.c src/store/chunk.c \
			src/store/chunk_refs.c src/store/chunk_values.c src/store/column.c \
			src/store/call_block.c src/base/array.c src/base/cpu.c \
			src/store/value_layout.c src/wire/decoder.c src/base/error.c) $(CORE_LIBS)
	fuzz/chunk -max_total_time=$(or $(FUZZ_SECONDS),60) -artifact_prefix=fuzz/ fuzz/chunk-corpus

# The suites that start helper threads, under ThreadSanitizer. Only what those run is instrumented.
.PHONY: check-threads
check-threads: unit-tests$(EXEEXT)
	$(CC) -g -O1 -fsanitize=thread $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS) -o unit-tests-tsan \
		$(addprefix $(top_srcdir)/src/,analysis/dominators.c analysis/slices.c \
			base/workers.c record/address_index.c record/convert.c \
			$(addprefix store/,cache.c chunk.c chunk_queue.c chunk_refs.c chunk_values.c column.c \
			object_reader.c objects.c read_ahead.c snapshot_writer.c)) \
		$(unit_tests_OBJECTS) .libs/libagent-parts.a .libs/libcore.a $(CORE_LIBS) $(CUNIT_LIBS) -lm
	for suite in workers store_threads convert cache heap_questions; do ./unit-tests-tsan $$suite || exit; done
CLEANFILES += unit-tests-tsan

# One C string for each format version: the files of schema/N, joined in name order.
schema_files = $(sort $(wildcard $(top_srcdir)/schema/*/*.sql))
BUILT_SOURCES += src/store/schema_scripts.h
CLEANFILES += src/store/schema_scripts.h
src/store/schema_scripts.h: $(schema_files)
	$(AM_V_GEN)$(MKDIR_P) $(@D) && version=1 && \
	while test -d $(top_srcdir)/schema/$$version; do \
		printf '%s\n' $(schema_files) | grep "/$$version/[^/]*$$" | xargs cat | \
			sed 's/[\\"?]/\\&/g; s/.*/"&\\n"/' && echo , && version=$$((version + 1)); \
	done >$@.new && mv $@.new $@
