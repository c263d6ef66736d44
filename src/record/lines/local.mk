line_reader_sources = \
	src/record/lines/il_paths.c src/record/lines/il_paths.h \
	src/record/lines/line_choice.c src/record/lines/line_choice.h \
	src/record/lines/native_flow.c src/record/lines/native_flow.h \
	src/record/lines/pdb.c src/record/lines/pdb.h \
	src/record/lines/symbols.c src/record/lines/symbols.h \
	src/record/lines/target_files.c src/record/lines/target_files.h

core_sources += $(line_reader_sources) \
	src/record/lines/frame_lines.c src/record/lines/frame_lines.h

# Needs clang and its libFuzzer, and `dotnet` for the seeds. PDBs and assemblies that you put in
# fuzz/pdb-corpus join those.
EXTRA_DIST += tests/fuzz/pdb.c
.PHONY: fuzz-pdb
fuzz-pdb:
	$(MKDIR_P) fuzz/pdb-corpus
	for kind in portable embedded; do $(top_srcdir)/samples/compile dotnet fuzz/pdb-corpus/$$kind.dll \
		-debug:$$kind $(top_srcdir)/tests/programs/Lines.cs || exit; done
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
		$(AM_CPPFLAGS) -o fuzz/pdb $(addprefix $(top_srcdir)/,tests/fuzz/pdb.c src/record/bundle.c \
			$(filter %.c,$(line_reader_sources)) $(filter src/base/%.c src/clr/%.c,$(core_sources))) \
		$(CORE_LIBS) -lm
	fuzz/pdb -max_total_time=$(or $(FUZZ_SECONDS),60) -timeout=10 -artifact_prefix=fuzz/ fuzz/pdb-corpus
