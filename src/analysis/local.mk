core_sources += \
	src/analysis/backlinks.c src/analysis/backlinks.h \
	src/analysis/class_tree.c src/analysis/class_tree.h \
	src/analysis/dominators.c src/analysis/dominators.h \
	src/analysis/graph.c src/analysis/graph.h \
	src/analysis/growth.c src/analysis/growth.h \
	src/analysis/heap.c src/analysis/heap.h \
	src/analysis/heap_labels.c \
	src/analysis/leak_holders.c src/analysis/leak_holders.h \
	src/analysis/leaks.c src/analysis/leaks.h \
	src/analysis/memory.c src/analysis/memory.h \
	src/analysis/path.c src/analysis/path.h \
	src/analysis/path_tree.c src/analysis/path_tree.h \
	src/analysis/paths.c src/analysis/paths.h \
	src/analysis/ranking.c src/analysis/ranking.h \
	src/analysis/shapes.c src/analysis/shapes.h

command_sources +=

sql_part_sources +=

unit_suite_sources += \
	tests/unit/dominators_test.c
unit_support_sources +=

EXTRA_PROGRAMS += analysis-bench
CLEANFILES += analysis-bench$(EXEEXT)
analysis_bench_SOURCES = tests/bench/analysis_bench.c
analysis_bench_LDADD = libcore.la
