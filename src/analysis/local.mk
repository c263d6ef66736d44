core_sources += \
	src/analysis/backlinks.c src/analysis/backlinks.h \
	src/analysis/budget.c src/analysis/budget.h \
	src/analysis/class_diff.c src/analysis/class_diff.h \
	src/analysis/class_kinds.c src/analysis/class_kinds.h \
	src/analysis/class_traits.c src/analysis/class_traits.h \
	src/analysis/class_tree.c src/analysis/class_tree.h \
	src/analysis/dominators.c src/analysis/dominators.h \
	src/analysis/graph.c src/analysis/graph.h \
	src/analysis/growth.c src/analysis/growth.h \
	src/analysis/heap.c src/analysis/heap.h \
	src/analysis/heap_labels.c \
	src/analysis/heap_lookup.c \
	src/analysis/leak_holders.c src/analysis/leak_holders.h \
	src/analysis/leaks.c src/analysis/leaks.h \
	src/analysis/memory.c src/analysis/memory.h \
	src/analysis/path.c src/analysis/path.h \
	src/analysis/path_tree.c src/analysis/path_tree.h \
	src/analysis/paths.c src/analysis/paths.h \
	src/analysis/ranking.c src/analysis/ranking.h \
	src/analysis/references.c src/analysis/references.h \
	src/analysis/shapes.c src/analysis/shapes.h \
	src/analysis/waste.c src/analysis/waste.h \
	src/analysis/waste_handlers.c \
	src/analysis/waste_search.h \
	src/analysis/waste_strings.c

EXTRA_DIST += src/cli/leak_inputs.h

EXTRA_PROGRAMS += analysis-bench
CLEANFILES += analysis-bench$(EXEEXT)
analysis_bench_SOURCES = tests/bench/analysis_bench.c
analysis_bench_LDADD = libcore.la
