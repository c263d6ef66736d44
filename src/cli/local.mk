command_sources += \
	src/cli/allocs.c \
	src/cli/async.c \
	src/cli/check.c \
	src/cli/checkpoints.c \
	src/cli/collect.c \
	src/cli/completion.c \
	src/cli/diagnose.c \
	src/cli/diff.c \
	src/cli/export.c \
	src/cli/help.c \
	src/cli/import.c \
	src/cli/info.c \
	src/cli/inspect.c \
	src/cli/leaks.c \
	src/cli/list.c \
	src/cli/memory.c \
	src/cli/merge.c \
	src/cli/paths.c \
	src/cli/ps.c \
	src/cli/record.c \
	src/cli/report.c \
	src/cli/retained.c \
	src/cli/show.c \
	src/cli/sql.c \
	src/cli/timeline.c

if BUILD_CLI
bin_PROGRAMS = heapdb
endif
heapdb_SOURCES = $(command_sources) \
	src/cli/capture_options.c src/cli/capture_options.h \
	src/cli/series_page.h \
	src/cli/arguments.c src/cli/arguments.h \
	src/cli/class_choice.c src/cli/class_choice.h \
	src/cli/command.h \
	src/cli/commands.c src/cli/commands.h \
	src/cli/incomplete.c src/cli/incomplete.h \
	src/cli/line_editor.c src/cli/line_editor.h \
	src/cli/main.c \
	src/cli/manual.c src/cli/manual.h \
	src/cli/selection.c src/cli/selection.h src/cli/series.c \
	src/cli/sql_session.c src/cli/sql_session.h \
	src/cli/unnamed_classes.c src/cli/unnamed_classes.h \
	src/cli/usage.c src/cli/usage.h
heapdb_LDADD = libcore.la $(EDITLINE_LIBS)

BUILT_SOURCES += src/cli/command_list.h
CLEANFILES += src/cli/command_list.h
src/cli/command_list.h: Makefile
	$(AM_V_GEN)$(call write_item_list,$(command_sources),.c)

# These come from running the program, so a cross build goes without them.
if CAN_RUN_CLI
nodist_man1_MANS = heapdb.1
bashcompletion_DATA = completion/heapdb
zshcompletion_DATA = completion/_heapdb
endif
bashcompletiondir = $(datadir)/bash-completion/completions
CLEANFILES += heapdb.1 completion/heapdb completion/_heapdb
save_output = $(MKDIR_P) $(@D) && ./heapdb$(EXEEXT) $(1) >$@.new && mv $@.new $@
heapdb.1: heapdb$(EXEEXT)
	$(AM_V_GEN)$(call save_output,help --man)
completion/heapdb: heapdb$(EXEEXT)
	$(AM_V_GEN)$(call save_output,completion bash)
completion/_heapdb: heapdb$(EXEEXT)
	$(AM_V_GEN)$(call save_output,completion zsh)

# The end-to-end tests' way to files that no runtime would give them.
if BUILD_CLI
noinst_PROGRAMS = make-recording
endif
make_recording_SOURCES = tests/e2e/make_recording.c
make_recording_LDADD = libcore.la
