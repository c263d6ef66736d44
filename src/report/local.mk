core_sources += \
	src/analysis/class_diff.c src/analysis/class_diff.h \
	src/report/class_rows.c src/report/class_rows.h \
	src/report/comparison.c src/report/comparison.h \
	src/report/provenance.c src/report/provenance.h \
	src/report/summary.c src/report/summary.h \
	src/report/table.c src/report/table.h src/report/table_writer.h \
	src/report/table_aligned.c src/report/table_csv.c src/report/table_json.c
