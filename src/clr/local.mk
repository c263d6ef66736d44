# What we know of CoreCLR. It links libc alone, and reads through memory.h.
clr_sources = \
	src/clr/class_records.c src/clr/class_records.h \
	src/clr/debugger_table.c src/clr/debugger_table.h \
	src/clr/descriptor.c src/clr/descriptor.h \
	src/clr/field_record.h \
	src/clr/finalizer_queue.c src/clr/finalizer_queue.h \
	src/clr/gc_bounds.c src/clr/gc_bounds.h \
	src/clr/gc_tables.c src/clr/gc_tables.h \
	src/clr/handle_counts.c src/clr/handle_counts.h \
	src/clr/handle_tables.c src/clr/handle_tables.h \
	src/clr/handles.c src/clr/handles.h \
	src/clr/il.c src/clr/il.h \
	src/clr/image.c src/clr/image.h \
	src/clr/layout.c src/clr/layout.h \
	src/clr/layout_table.h \
	src/clr/loaders.c src/clr/loaders.h \
	src/clr/memory.h \
	src/clr/metadata.c src/clr/metadata.h \
	src/clr/metadata_schema.h \
	src/clr/metadata_tables.c src/clr/metadata_tables.h \
	src/clr/module_records.c src/clr/module_records.h \
	src/clr/names.c src/clr/names.h \
	src/clr/object.h \
	src/clr/object_ranges.c src/clr/object_ranges.h \
	src/clr/precodes.c src/clr/precodes.h \
	src/clr/regions.c src/clr/regions.h \
	src/clr/ring_watch.h \
	src/clr/row_table.c src/clr/row_table.h \
	src/clr/signature.c src/clr/signature.h \
	src/clr/statics.c src/clr/statics.h \
	src/clr/thread_roots.c src/clr/thread_roots.h \
	src/clr/thread_statics.c src/clr/thread_statics.h \
	src/clr/type_tables.c src/clr/type_tables.h \
	src/clr/types.c src/clr/types.h

coreclr_sources += $(clr_sources)
core_sources += $(clr_sources)

# Needs clang and its libFuzzer. Assemblies that you put in fuzz/metadata-corpus join the seeds.
.PHONY: fuzz-metadata
fuzz-metadata: unit-tests$(EXEEXT)
	$(MKDIR_P) fuzz/metadata-corpus
	HEAPDB_FUZZ_SEEDS=fuzz/metadata-corpus ./unit-tests$(EXEEXT) clr_metadata
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		-DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION $(AM_CPPFLAGS) -o fuzz/metadata \
		$(addprefix $(top_srcdir)/,tests/fuzz/metadata_fuzz.c src/base/bounded_text.c src/base/text.c \
			$(addprefix src/clr/,image.c metadata.c metadata_tables.c names.c signature.c))
	fuzz/metadata -max_total_time=$(or $(FUZZ_SECONDS),60) -timeout=10 -artifact_prefix=fuzz/ \
		fuzz/metadata-corpus
