core_sources += \
	src/report/page/html.c src/report/page/html.h \
	src/report/page/html_about.c \
	src/report/page/html_allocations.c \
	src/report/page/html_async.c \
	src/report/page/html_classes.c \
	src/report/page/html_data.h \
	src/report/page/html_frames.c \
	src/report/page/html_holders.c \
	src/report/page/html_json.c src/report/page/html_json.h \
	src/report/page/html_leaks.c \
	src/report/page/html_memory.c \
	src/report/page/html_retained.c \
	src/report/page/html_timeline.c

command_sources += src/cli/html.c
unit_suite_sources += tests/unit/html_test.c

# They become one script, in this order.
page_scripts = \
	src/report/page/data.js \
	src/report/page/units.js \
	src/report/page/elements.js \
	src/report/page/state.js \
	src/report/page/controls.js \
	src/report/page/table.js \
	src/report/page/chart.js \
	src/report/page/snapshots.js \
	src/report/page/paths.js \
	src/report/page/verdict.js \
	src/report/page/timeline.js \
	src/report/page/memory.js \
	src/report/page/leaks.js \
	src/report/page/classes.js \
	src/report/page/diff.js \
	src/report/page/frames.js \
	src/report/page/retained.js \
	src/report/page/allocations.js \
	src/report/page/async.js \
	src/report/page/class_panel.js \
	src/report/page/recording.js \
	src/report/page/main.js
EXTRA_DIST += $(page_scripts) src/report/page/style.css

page_includes = \
	src/report/page/d3.inc \
	src/report/page/d3_licence.inc \
	src/report/page/scripts.inc \
	src/report/page/style.inc
BUILT_SOURCES += $(page_includes)
CLEANFILES += $(page_includes)

src/report/page/d3.inc: $(D3_SCRIPT) config.status
src/report/page/d3_licence.inc: $(D3_LICENCES) config.status
src/report/page/scripts.inc: $(page_scripts)
src/report/page/style.inc: src/report/page/style.css

# The bytes of the prerequisites and a NUL, as an array's initialiser.
$(page_includes):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && \
	{ od -An -v -tu1 /dev/null $(filter-out config.status,$^) | sed 's/[0-9][0-9]*/&,/g' && \
		echo 0; } >$@.new && mv $@.new $@
