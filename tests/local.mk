unit_suite_sources += \
	tests/unit/varint_test.c \
	tests/unit/cache_test.c \
	tests/unit/census_test.c \
	tests/unit/chunk_test.c \
	tests/unit/clr_descriptor_test.c \
	tests/unit/clr_layout_test.c \
	tests/unit/clr_metadata_test.c \
	tests/unit/clr_object_ranges_test.c \
	tests/unit/clr_roots_test.c \
	tests/unit/clr_statics_test.c \
	tests/unit/clr_threads_test.c \
	tests/unit/convert_test.c \
	tests/unit/crew_test.c \
	tests/unit/damage_test.c \
	tests/unit/dominators_test.c \
	tests/unit/followed_test.c \
	tests/unit/gc_commit_test.c \
	tests/unit/gcdump_test.c \
	tests/unit/heap_questions_test.c \
	tests/unit/holders_test.c \
	tests/unit/conservative_holders_test.c \
	tests/unit/intake_test.c \
	tests/unit/leaks_test.c \
	tests/unit/lines_test.c \
	tests/unit/map_test.c \
	tests/unit/memory_limit_test.c \
	tests/unit/memory_test.c \
	tests/unit/older_test.c \
	tests/unit/plain_names_test.c \
	tests/unit/process_findings_test.c \
	tests/unit/profile_test.c \
	tests/unit/reach_test.c \
	tests/unit/ring_test.c \
	tests/unit/series_columns_test.c \
	tests/unit/sql_tables_test.c \
	tests/unit/store_test.c \
	tests/unit/store_threads_test.c \
	tests/unit/stream_test.c \
	tests/unit/text_test.c \
	tests/unit/traced_test.c \
	tests/unit/trend_test.c \
	tests/unit/walker_count_test.c \
	tests/unit/watch_test.c \
	tests/unit/word_packer_test.c \
	tests/unit/workers_test.c \
	tests/unit/units_test.c

unit_support_sources += \
	tests/fuzz/chunk_fuzz.c tests/fuzz/chunk_fuzz.h \
	tests/fuzz/metadata_fuzz.c tests/fuzz/metadata_fuzz.h \
	tests/unit/profile_fixture.c tests/unit/profile_fixture.h \
	tests/unit/replay.c tests/unit/replay.h \
	tests/unit/store_fixture.c tests/unit/store_fixture.h \
	tests/unit/toy_memory.c tests/unit/toy_memory.h \
	tests/unit/toy_module.c tests/unit/toy_module.h \
	tests/unit/toy_series.c tests/unit/toy_series.h \
	tests/unit/toy_heap.c tests/unit/toy_heap.h

if BUILD_CLI
check_PROGRAMS = unit-tests dump-fuzz
check-local: unit-tests$(EXEEXT)
	$(run_unit_tests)
endif
run_unit_tests = HEAPDB_SOURCE_DIR=$(abs_top_srcdir) ./unit-tests$(EXEEXT)

# Builds no more than the unit tests need.
.PHONY: build-unit check-unit
build-unit: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) unit-tests$(EXEEXT)
check-unit: build-unit
	$(run_unit_tests)

# The agent's side of `check-threads`.
.PHONY: check-crew
check-threads: check-crew
check-crew: unit-tests$(EXEEXT)
	$(CC) -g -O1 -fsanitize=thread $(DEFS) $(AM_CPPFLAGS) $(AM_CFLAGS) -o crew-tsan \
		$(addprefix $(top_srcdir)/,tests/unit/crew_test.c \
			$(addprefix src/agent/,call_methods.c crew.c stream.c)) \
		$(filter-out %crew_test.$(OBJEXT),$(unit_tests_OBJECTS)) \
		.libs/libagent-parts.a .libs/libcore.a $(CORE_LIBS) $(CUNIT_LIBS) -lm
	./crew-tsan crew
CLEANFILES += crew-tsan

unit_tests_SOURCES = $(unit_suite_sources) $(unit_support_sources) \
	tests/unit/main.c tests/unit/suite.h
unit_tests_LDADD = libagent-parts.la libcore.la $(CUNIT_LIBS)

dump_fuzz_SOURCES = tests/fuzz/dump.c
dump_fuzz_LDADD = libcore.la

BUILT_SOURCES += src/suite_list.h
CLEANFILES += src/suite_list.h
src/suite_list.h: Makefile
	$(AM_V_GEN)$(call write_item_list,$(unit_suite_sources),_test.c)

EXTRA_DIST += tests/run tests/provide tests/programs

# Profilers for the end-to-end tests. Without an -rpath, libtool would make archives of them.
check_LTLIBRARIES = libother-profiler.la libwalk-probe.la libno-repair.la
libother_profiler_la_SOURCES = tests/agent/other_profiler.c src/agent/system.c
libother_profiler_la_LDFLAGS = $(agent_ldflags) -rpath $(libdir)
libwalk_probe_la_SOURCES = $(agent_sources) $(coreclr_sources) tests/agent/walk_probe.c \
	tests/agent/misled_walk.c
libwalk_probe_la_LDFLAGS = $(agent_ldflags) -rpath $(libdir) -Wl,--wrap=clr_object_ranges_make
libno_repair_la_SOURCES = $(agent_sources) $(coreclr_sources) src/agent/coreclr/host/follower_list.c \
	tests/agent/no_repair.c
libno_repair_la_LDFLAGS = $(agent_ldflags) -rpath $(libdir) -Wl,--wrap=guest_count_raise
check_LTLIBRARIES += libmetadata-probe.la
libmetadata_probe_la_SOURCES = $(libheapdb_coreclr_la_SOURCES) tests/agent/metadata_probe.c
libmetadata_probe_la_LDFLAGS = $(agent_ldflags) -rpath $(libdir) -Wl,--wrap=modules_close
check_LTLIBRARIES += libapi-meddler.la
libapi_meddler_la_SOURCES = tests/agent/api_meddler.c src/agent/system.c
libapi_meddler_la_LDFLAGS = $(agent_ldflags) -Wl,-z,nodelete -rpath $(libdir)

# For example: make bench-release BENCH_FLAGS='--millions 100 --shapes linked'
.PHONY: bench bench-heaps bench-dumps bench-roots bench-values bench-overhead bench-service bench-analysis
run_bench = HEAPDB_BUILD_DIR=$(abs_top_builddir) /usr/bin/python3 -B $(top_srcdir)/tests/bench
bench:
	$(MAKE) $(AM_MAKEFLAGS) -j1 bench-release bench-latency bench-heaps bench-dumps bench-no-agent bench-roots bench-values bench-overhead bench-service bench-analysis
bench-heaps: all
	$(top_srcdir)/tests/provide dotnet8
	$(run_bench)/bench.py $(BENCH_FLAGS)
.PHONY: bench-release
bench-release: all
	$(MAKE) $(AM_MAKEFLAGS) analysis-bench$(EXEEXT)
	$(top_srcdir)/tests/provide dotnet11 dotnet8 dotnet-dump dotnet-gcdump
	$(run_bench)/against_release.py $(BENCH_FLAGS)
EXTRA_DIST += tests/bench/against_release.py tests/bench/analysis_costs.py tests/bench/heaps.py \
	tests/bench/peers.py tests/bench/release.py tests/bench/snapshot_costs.py tests/bench/tables.py
.PHONY: bench-latency
bench-latency: all
	$(top_srcdir)/tests/provide dotnet-gcdump
	$(run_bench)/latency.py $(BENCH_FLAGS)
EXTRA_DIST += tests/bench/latency.py tests/bench/steady_load.py
bench-dumps: all
	$(top_srcdir)/tests/provide dotnet-dump
	$(run_bench)/dump_reading.py $(BENCH_FLAGS)
bench-roots: all
	$(run_bench)/roots.py
.PHONY: bench-no-agent
bench-no-agent: all
	$(run_bench)/no_agent.py $(BENCH_FLAGS)
EXTRA_DIST += tests/bench/no_agent.py
bench-values: all
	$(run_bench)/values.py
bench-overhead: all
	$(top_srcdir)/tests/provide dotnet9 dotnet8
	$(run_bench)/overhead.py
bench-service: all
	$(run_bench)/service.py
bench-analysis: all analysis-bench$(EXEEXT)
	folder=$$(mktemp -d heapdb-bench-XXXXXX) && trap 'rm -rf "$$folder"' EXIT && \
		./analysis-bench$(EXEEXT) "$$PWD/$$folder"
EXTRA_DIST += tests/bench/bench.py tests/bench/measure.py tests/bench/overhead.py tests/bench/roots.py \
	tests/bench/dump_reading.py tests/bench/service.py tests/bench/values.py

# src/clr, the agent's reader of its own memory, which the unit tests read theirs with, and its table
# of followed objects.
check_LTLIBRARIES += libagent-parts.la
libagent_parts_la_SOURCES = $(clr_sources) src/agent/coreclr/host/own_memory.c src/agent/peek.c \
	src/base/bounded_text.c src/agent/followed.c src/agent/system.c \
	src/agent/channel.c src/agent/crew.c src/agent/stream.c src/agent/word_packer.c \
	src/agent/coreclr/host/class_memory.c
