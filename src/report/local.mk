core_sources += \
	src/report/allocation_query.c src/report/allocation_query.h \
	src/report/allocations.c src/report/allocations.h \
	src/report/async_report.c src/report/async_report.h \
	src/report/budget_report.c src/report/budget_report.h \
	src/report/checkpoints.c src/report/checkpoints.h \
	src/report/class_rows.c src/report/class_rows.h \
	src/report/comparison.c src/report/comparison.h \
	src/report/inventory.h \
	src/report/inventory_recordings.c \
	src/report/inventory_snapshots.c \
	src/report/json_escape.c src/report/json_escape.h \
	src/report/diagnosis.c src/report/diagnosis.h \
	src/report/finding_words.c src/report/finding_words.h \
	src/report/leak_advice.c src/report/leak_advice.h \
	src/report/leak_keys.c src/report/leak_keys.h \
	src/report/leak_report.c src/report/leak_report.h \
	src/report/leak_words.c src/report/leak_words.h \
	src/report/live_allocations.c \
	src/report/memory_lines.c src/report/memory_lines.h \
	src/report/memory_report.c src/report/memory_report.h \
	src/report/memory_table.c src/report/memory_table.h \
	src/report/object_report.c src/report/object_report.h \
	src/report/object_values.c src/report/object_values.h \
	src/report/object_view.c src/report/object_view.h \
	src/report/path_lines.c src/report/path_lines.h \
	src/report/birthplace_words.c src/report/birthplace_words.h \
	src/report/path_report.c src/report/path_report.h \
	src/report/path_summary.c src/report/path_summary.h \
	src/report/plain_names.c src/report/plain_names.h \
	src/report/provenance.c src/report/provenance.h \
	src/report/query_result.c src/report/query_result.h \
	src/report/retained_diff.c src/report/retained_diff.h \
	src/report/retained_report.c src/report/retained_report.h \
	src/report/retained_tree.c src/report/retained_tree.h \
	src/report/sparkline.c src/report/sparkline.h \
	src/report/summary.c src/report/summary.h \
	src/report/table.c src/report/table.h \
	src/report/table_aligned.c \
	src/report/table_csv.c \
	src/report/table_json.c \
	src/report/table_writer.h \
	src/report/timeline.c src/report/timeline.h \
	src/report/waste_report.c src/report/waste_report.h
