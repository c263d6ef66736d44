core_sources += \
	src/sql/address_filter.c src/sql/address_filter.h \
	src/sql/class_groups.c src/sql/class_groups.h \
	src/sql/export_sqlite.c src/sql/export_sqlite.h \
	src/sql/inverse.c src/sql/inverse.h \
	src/sql/open_snapshot.c src/sql/open_snapshot.h \
	src/sql/quoted_addresses.c src/sql/quoted_addresses.h \
	src/sql/snapshot_table.c src/sql/snapshot_table.h \
	src/sql/sql.c src/sql/sql.h \
	src/sql/vocabulary.c src/sql/vocabulary.h

sql_part_sources += \
	src/sql/delegates.c \
	src/sql/field_values.c \
	src/sql/method_at.c \
	src/sql/objects.c \
	src/sql/refs.c \
	src/sql/retention.c \
	src/sql/strings.c

BUILT_SOURCES += src/sql/part_list.h
CLEANFILES += src/sql/part_list.h
src/sql/part_list.h: Makefile
	$(AM_V_GEN)$(call write_item_list,$(sql_part_sources),.c)

# The loadable extension links no SQLite. Those of its files that call SQLite are compiled a second
# time, to call the host's; the rest come from libcore's archive. (Naming libcore.la would bring in
# all of it, and SQLite.) If the link fails on an sqlite3_ symbol, add the file that uses it here.
if BUILD_CLI
pkglib_LTLIBRARIES += heapdb.la
endif
heapdb_la_SOURCES = src/sql/extension.c src/sql/extension_host.h $(sql_part_sources) \
	src/sql/address_filter.c \
	src/sql/open_snapshot.c \
	src/sql/snapshot_table.c \
	src/store/calls.c \
	src/store/census.c \
	src/store/class_catalog.c \
	src/store/classes.c \
	src/store/disk.c \
	src/store/live_samples.c \
	src/store/log.c \
	src/store/memory_rows.c \
	src/store/object_reader.c \
	src/store/older.c \
	src/store/profile_code.c \
	src/store/profile_query.c \
	src/store/query.c \
	src/store/recording_tables.c \
	src/store/roots.c \
	src/store/schema.c \
	src/store/side_files.c \
	src/store/snapshot.c \
	src/store/store.c \
	src/store/transaction.c \
	src/store/verify.c
heapdb_la_CPPFLAGS = $(AM_CPPFLAGS) -include sql/extension_host.h
heapdb_la_DEPENDENCIES = libcore.la
heapdb_la_LDFLAGS = -module -avoid-version -shared -Wl,-z,defs -Wl,.libs/libcore.a \
	-Wl,--exclude-libs,ALL -Wl,-Bsymbolic -Wl,-llz4 -Wl,-lxxhash -Wl,-lm \
	-export-symbols-regex '^sqlite3_heapdb_init$$'
