core_sources += \
	src/record/address_index.c src/record/address_index.h \
	src/record/address_queue.c src/record/address_queue.h \
	src/record/agent_files.c src/record/agent_files.h \
	src/record/attach.c src/record/attach.h \
	src/record/bundle.c src/record/bundle.h \
	src/record/call_parts.c src/record/call_parts.h \
	src/record/collect.c src/record/collect.h \
	src/record/convert.c src/record/convert.h \
	src/record/departure.c src/record/departure.h \
	src/record/diagnostics.c src/record/diagnostics.h \
	src/record/fate.c src/record/fate.h \
	src/record/gc_commit.c src/record/gc_commit.h \
	src/record/gc_limit.c src/record/gc_limit.h \
	src/record/heap_parts.c src/record/heap_parts.h \
	src/record/intake.c src/record/intake.h \
	src/record/intake_snapshot.c \
	src/record/launch.c src/record/launch.h \
	src/record/link.c src/record/link.h \
	src/record/live_parts.c src/record/live_parts.h \
	src/record/malloc_intake.c src/record/malloc_intake.h \
	src/record/memory_intake.c src/record/memory_intake.h \
	src/record/object_runs.c src/record/object_runs.h \
	src/record/object_stream.c src/record/object_stream.h \
	src/record/object_text.c src/record/object_text.h \
	src/record/object_values.c src/record/object_values.h \
	src/record/options.h \
	src/record/output.c src/record/output.h \
	src/record/process.c src/record/process.h \
	src/record/profile_sink.c src/record/profile_sink.h \
	src/record/record.c src/record/record.h \
	src/record/runtime_kind.c src/record/runtime_kind.h \
	src/record/runtime_settings.c src/record/runtime_settings.h \
	src/record/scratch.c src/record/scratch.h \
	src/record/session.c src/record/session.h \
	src/record/signals.c src/record/signals.h \
	src/record/sockets.c src/record/sockets.h \
	src/record/spool.c src/record/spool.h \
	src/record/target.c src/record/target.h \
	src/record/thresholds.c src/record/thresholds.h \
	src/record/timeline.c src/record/timeline.h \
	src/record/usual_objects.h \
	src/record/walker_count.c src/record/walker_count.h \
	src/record/watch.c src/record/watch.h


# Needs clang and its libFuzzer.
.PHONY: fuzz-wire
fuzz-wire: $(BUILT_SOURCES)
	$(MKDIR_P) fuzz/wire-corpus
	clang -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all $(DEFS) \
		$(AM_CPPFLAGS) -o fuzz/wire $(addprefix $(top_srcdir)/,tests/fuzz/wire.c tests/unit/replay.c \
			$(filter src/base/%.c src/clr/%.c src/wire/%.c src/store/%.c src/record/%.c,$(core_sources))) \
		$(CORE_LIBS) -lm
	fuzz/wire -max_total_time=$(or $(FUZZ_SECONDS),60) -artifact_prefix=fuzz/ fuzz/wire-corpus
