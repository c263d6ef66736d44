core_sources += \
	src/analysis/class_diff.c src/analysis/class_diff.h \
	src/report/class_rows.c src/report/class_rows.h \
	src/report/comparison.c src/report/comparison.h \
	src/report/inventory.h src/report/inventory_recordings.c src/report/inventory_snapshots.c \
	src/report/provenance.c src/report/provenance.h \
	src/report/query_result.c src/report/query_result.h \
	src/report/sparkline.c src/report/sparkline.h \
	src/report/summary.c src/report/summary.h \
	src/report/table.c src/report/table.h src/report/table_writer.h \
	src/report/table_aligned.c src/report/table_csv.c src/report/table_json.c \
	src/report/timeline.c src/report/timeline.h \
	src/sql/vocabulary.c src/sql/vocabulary.h \
	src/store/census_sweep.c src/store/census_sweep.h
