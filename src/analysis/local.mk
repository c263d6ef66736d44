core_sources += \
	src/analysis/backlinks.c src/analysis/backlinks.h \
	src/analysis/budget.c src/analysis/budget.h \
	src/analysis/class_diff.c src/analysis/class_diff.h \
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
	src/analysis/shapes.c src/analysis/shapes.h \
	src/analysis/waste.c src/analysis/waste.h \
	src/analysis/waste_handlers.c \
	src/analysis/waste_search.h \
	src/analysis/waste_strings.c \
	src/report/budget_report.c src/report/budget_report.h \
	src/report/leak_report.c src/report/leak_report.h \
	src/report/object_report.c src/report/object_report.h \
	src/report/path_report.c src/report/path_report.h \
	src/report/retained_diff.c src/report/retained_diff.h \
	src/report/retained_report.c src/report/retained_report.h \
	src/report/waste_report.c src/report/waste_report.h

command_sources += \
	src/cli/check.c \
	src/cli/inspect.c \
	src/cli/leaks.c \
	src/cli/paths.c \
	src/cli/retained.c \
	src/cli/show.c
EXTRA_DIST += src/cli/leak_inputs.h

sql_part_sources += \
	src/sql/retention.c

unit_suite_sources += \
	tests/unit/dominators_test.c \
	tests/unit/heap_questions_test.c \
	tests/unit/leaks_test.c \
	tests/unit/memory_test.c
unit_support_sources += \
	tests/unit/toy_heap.c tests/unit/toy_heap.h

EXTRA_PROGRAMS += analysis-bench
CLEANFILES += analysis-bench$(EXEEXT)
analysis_bench_SOURCES = tests/bench/analysis_bench.c
analysis_bench_LDADD = libcore.la
