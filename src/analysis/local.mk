core_sources += \
	src/analysis/async_graph.c src/analysis/async_graph.h \
	src/analysis/async_stacks.c src/analysis/async_stacks.h \
	src/analysis/backlinks.c src/analysis/backlinks.h \
	src/analysis/budget.c src/analysis/budget.h \
	src/analysis/budget_amount.c src/analysis/budget_amount.h \
	src/analysis/census_rows.c src/analysis/census_rows.h \
	src/analysis/class_diff.c src/analysis/class_diff.h \
	src/analysis/class_kinds.c src/analysis/class_kinds.h \
	src/analysis/class_traits.c src/analysis/class_traits.h \
	src/analysis/class_tree.c src/analysis/class_tree.h \
	src/analysis/collection_parts.c src/analysis/collection_parts.h \
	src/analysis/cross_refs.c src/analysis/cross_refs.h \
	src/analysis/delta_list.h \
	src/analysis/dominator_tree.c src/analysis/dominator_tree.h \
	src/analysis/dominators.c src/analysis/dominators.h \
	src/analysis/downstream.c src/analysis/downstream.h \
	src/analysis/graph.c src/analysis/graph.h \
	src/analysis/heap.c src/analysis/heap.h \
	src/analysis/heap_labels.c \
	src/analysis/heap_lookup.c \
	src/analysis/heap_objects.c src/analysis/heap_objects.h \
	src/analysis/holder_name.c src/analysis/holder_name.h \
	src/analysis/holders/calls.c src/analysis/holders/calls.h \
	src/analysis/holders/cargo.c src/analysis/holders/cargo.h \
	src/analysis/holders/charges.c src/analysis/holders/charges.h \
	src/analysis/holders/columns.c src/analysis/holders/columns.h \
	src/analysis/holders/finalizers.c src/analysis/holders/finalizers.h \
	src/analysis/holders/growth.c src/analysis/holders/growth.h \
	src/analysis/holders/handovers.c src/analysis/holders/handovers.h \
	src/analysis/holders/makers.c src/analysis/holders/makers.h \
	src/analysis/holders/merge.c src/analysis/holders/merge.h \
	src/analysis/holders/owners.c src/analysis/holders/owners.h \
	src/analysis/holders/place_names.c \
	src/analysis/holders/places.c src/analysis/holders/places.h \
	src/analysis/holders/search.c src/analysis/holders/search.h \
	src/analysis/holders/stand_ins.c \
	src/analysis/holders/standing.c src/analysis/holders/standing.h \
	src/analysis/holders/tallies.c src/analysis/holders/tallies.h \
	src/analysis/holders/verdict.c src/analysis/holders/verdict.h \
	src/analysis/holders/vias.c src/analysis/holders/vias.h \
	src/analysis/holders/wrappers.c src/analysis/holders/wrappers.h \
	src/analysis/junctions.c src/analysis/junctions.h \
	src/analysis/knotted.c src/analysis/knotted.h \
	src/analysis/leak_classes.c src/analysis/leak_classes.h \
	src/analysis/leak_order.c src/analysis/leak_order.h \
	src/analysis/leaks.c src/analysis/leaks.h \
	src/analysis/memory.c src/analysis/memory.h \
	src/analysis/object_groups.c src/analysis/object_groups.h \
	src/analysis/object_sizes.h \
	src/analysis/birthplaces.c src/analysis/birthplaces.h \
	src/analysis/path.c src/analysis/path.h \
	src/analysis/path_tree.c src/analysis/path_tree.h \
	src/analysis/paths.c src/analysis/paths.h \
	src/analysis/process_findings.c src/analysis/process_findings.h \
	src/analysis/process_series.c src/analysis/process_series.h \
	src/analysis/ranking.c src/analysis/ranking.h \
	src/analysis/reach.c src/analysis/reach.h \
	src/analysis/references.c src/analysis/references.h \
	src/analysis/semi_nca.c src/analysis/semi_nca.h \
	src/analysis/shapes.c src/analysis/shapes.h \
	src/analysis/shelf.c src/analysis/shelf.h \
	src/analysis/slices.c src/analysis/slices.h \
	src/analysis/survivors.c src/analysis/survivors.h \
	src/analysis/table_keys.c src/analysis/table_keys.h \
	src/analysis/value_text.c src/analysis/value_text.h \
	src/analysis/trend.c src/analysis/trend.h \
	src/analysis/waste.c src/analysis/waste.h \
	src/analysis/waste_handlers.c \
	src/analysis/waste_pinning.c \
	src/analysis/waste_search.h \
	src/analysis/waste_strings.c

EXTRA_DIST += src/cli/leak_inputs.h

EXTRA_PROGRAMS += analysis-bench
CLEANFILES += analysis-bench$(EXEEXT)
analysis_bench_SOURCES = tests/bench/analysis_bench.c
analysis_bench_LDADD = libcore.la
