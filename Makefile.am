# One non-recursive build. Each folder's local.mk adds to the lists below.
ACLOCAL_AMFLAGS = -I m4

AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/src -I$(top_builddir)/src \
	-DPKGLIBDIR='"$(pkglibdir)"' $(CORE_CFLAGS) $(EDITLINE_CFLAGS) $(CUNIT_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -fvisibility=hidden $(WARNING_CFLAGS)

# Everything but the agents and the command line; the unit tests link it too.
core_sources =
# One file a command, named as the command is.
command_sources =
# One file a virtual table or SQL function, src/sql/NAME.c, which defines NAME_register.
sql_part_sources =
# One file a CUnit suite, tests/unit/NAME_test.c, and what they share.
unit_suite_sources =
unit_support_sources =

BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = LICENSE README.md autogen.sh
noinst_LTLIBRARIES =
pkglib_LTLIBRARIES =
EXTRA_PROGRAMS =

# What both agents share, and each one's own.
agent_sources =
coreclr_sources =

include src/base/local.mk
include src/wire/local.mk
include src/clr/local.mk
include src/agent/local.mk
include src/agent/coreclr/local.mk
include src/agent/mono/local.mk
include src/record/local.mk
include src/record/lines/local.mk
include src/dump/local.mk
include src/store/local.mk
include src/analysis/local.mk
include src/sql/local.mk
include src/formats/local.mk
include src/report/local.mk
include src/cli/local.mk
include tests/local.mk
include packaging/local.mk

if BUILD_CLI
noinst_LTLIBRARIES += libcore.la
endif
libcore_la_SOURCES = $(core_sources) $(sql_part_sources)
libcore_la_LIBADD = $(CORE_LIBS) -lm

# Writes ITEM(name) for each file in $(1), less the suffix $(2); leaves an unchanged list alone.
write_item_list = $(MKDIR_P) $(@D) && \
	printf 'ITEM(%s)\n' $(sort $(patsubst %$(2),%,$(notdir $(1)))) >$@.new && \
	{ cmp -s $@.new $@ || cp $@.new $@; } && rm $@.new

# These folders go into the tarball whole, less what tools leave in them.
EXTRA_DIST += doc samples schema tests/e2e
dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir)/samples $(distdir)/tests -depth -type d \
		\( -name __pycache__ -o -name bin -o -name obj \) -exec rm -rf {} +

.PHONY: lint-flags
lint-flags: $(BUILT_SOURCES)
	@printf '%s\n' -I$(abs_top_srcdir)/src -I$(abs_top_builddir)/src $(DEFS) $(AM_CPPFLAGS) \
		$(patsubst -I%,-isystem%,$(MONO_CFLAGS)) $(AM_CFLAGS)
