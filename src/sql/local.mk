core_sources += \
	src/sql/export_sqlite.c src/sql/export_sqlite.h \
	src/sql/inverse.c src/sql/inverse.h \
	src/sql/open_snapshot.c src/sql/open_snapshot.h \
	src/sql/snapshot_table.c src/sql/snapshot_table.h \
	src/sql/sql.c src/sql/sql.h

sql_part_sources += src/sql/objects.c src/sql/refs.c src/sql/strings.c

unit_suite_sources += tests/unit/sql_tables_test.c

BUILT_SOURCES += src/sql/part_list.h
CLEANFILES += src/sql/part_list.h
src/sql/part_list.h: Makefile
	$(AM_V_GEN)$(call write_item_list,$(sql_part_sources),.c)
