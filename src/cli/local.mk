command_sources += \
	src/cli/diff.c \
	src/cli/help.c \
	src/cli/info.c \
	src/cli/list.c \
	src/cli/report.c \
	src/cli/sql.c \
	src/cli/timeline.c

if BUILD_CLI
bin_PROGRAMS = heapdb
endif
heapdb_SOURCES = $(command_sources) \
	src/cli/arguments.c src/cli/arguments.h \
	src/cli/command.h \
	src/cli/commands.c src/cli/commands.h \
	src/cli/line_editor.c src/cli/line_editor.h \
	src/cli/main.c \
	src/cli/selection.c src/cli/selection.h src/cli/series.c \
	src/cli/sql_session.c src/cli/sql_session.h \
	src/cli/usage.c src/cli/usage.h
heapdb_LDADD = libcore.la $(EDITLINE_LIBS)

BUILT_SOURCES += src/cli/command_list.h
CLEANFILES += src/cli/command_list.h
src/cli/command_list.h: Makefile
	$(AM_V_GEN)$(call write_item_list,$(command_sources),.c)
