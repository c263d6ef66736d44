core_sources += \
	src/report/table.c src/report/table.h src/report/table_writer.h \
	src/report/table_aligned.c src/report/table_csv.c src/report/table_json.c
