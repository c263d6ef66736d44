if BUILD_CLI
check_PROGRAMS = unit-tests
check-local: unit-tests$(EXEEXT)
	$(run_unit_tests)
endif
run_unit_tests = HEAPDB_SOURCE_DIR=$(abs_top_srcdir) ./unit-tests$(EXEEXT)

# Builds no more than the unit tests need.
.PHONY: check-unit
check-unit: $(BUILT_SOURCES)
	$(MAKE) $(AM_MAKEFLAGS) unit-tests$(EXEEXT)
	$(run_unit_tests)

unit_tests_SOURCES = $(unit_suite_sources) $(unit_support_sources) \
	tests/unit/main.c tests/unit/suite.h
unit_tests_LDADD = libcore.la $(CUNIT_LIBS)

BUILT_SOURCES += src/suite_list.h
CLEANFILES += src/suite_list.h
src/suite_list.h: Makefile
	$(AM_V_GEN)$(call write_item_list,$(unit_suite_sources),_test.c)

EXTRA_DIST += tests/run tests/provide

# Profilers for the end-to-end tests. Without an -rpath, libtool would make archives of them.
check_LTLIBRARIES = libother-profiler.la libwalk-probe.la
libother_profiler_la_SOURCES = tests/agent/other_profiler.c src/agent/system.c
libother_profiler_la_LDFLAGS = $(agent_ldflags) -rpath $(libdir)
libwalk_probe_la_SOURCES = $(agent_sources) $(coreclr_sources) tests/agent/walk_probe.c
libwalk_probe_la_LDFLAGS = $(agent_ldflags) -rpath $(libdir)

# For example: make bench-heaps BENCH_FLAGS='--millions 100 --shapes linked'
.PHONY: bench bench-heaps bench-overhead bench-analysis
run_bench = HEAPDB_BUILD_DIR=$(abs_top_builddir) /usr/bin/python3 -B $(top_srcdir)/tests/bench
bench:
	$(MAKE) $(AM_MAKEFLAGS) -j1 bench-heaps bench-overhead bench-analysis
bench-heaps: all
	$(top_srcdir)/tests/provide dotnet-dump dotnet-gcdump
	$(run_bench)/bench.py $(BENCH_FLAGS)
bench-overhead: all
	$(top_srcdir)/tests/provide dotnet9 dotnet8
	$(run_bench)/overhead.py
bench-analysis: all analysis-bench$(EXEEXT)
	folder=$$(mktemp -d heapdb-bench-XXXXXX) && trap 'rm -rf "$$folder"' EXIT && \
		./analysis-bench$(EXEEXT) "$$PWD/$$folder"
EXTRA_DIST += tests/bench/bench.py tests/bench/measure.py tests/bench/overhead.py
