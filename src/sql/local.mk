BUILT_SOURCES += src/sql/part_list.h
CLEANFILES += src/sql/part_list.h
src/sql/part_list.h: Makefile
	$(AM_V_GEN)$(call write_item_list,$(sql_part_sources),.c)
