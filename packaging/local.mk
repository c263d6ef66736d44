EXTRA_DIST += \
	packaging/check \
	packaging/check-agent \
	packaging/check-sidecar \
	packaging/make-package \
	packaging/setup.sh

# Whatever no list names still belongs in the tarball.
EXTRA_DIST += $(filter-out $(addprefix $(top_srcdir)/,$(BUILT_SOURCES)), \
	$(wildcard $(addprefix $(top_srcdir)/,src/*/*.h src/*/*/*.h tests/unit/*.h tests/fuzz/*)))

# A folder in EXTRA_DIST brings along what was built in it.
.PHONY: remove-built-files-from-dist
dist-hook: remove-built-files-from-dist
remove-built-files-from-dist:
	find $(distdir) \( -name '*.o' -o -name '*.lo' -o -name .dirstamp -o -name .deps \
		-o -name .libs \) -prune -exec rm -rf {} +

# The agents again, for Alpine and its kin. They are few files and link libc alone, so one call of
# the other compiler does what a second build tree would.
MUSL_CC = musl-gcc
musl_agents = $(patsubst %.la,.libs/musl/%.so,$(filter %-coreclr.la %-heapdb.la,$(pkglib_LTLIBRARIES)))
.libs/musl/libheapdb-coreclr.so: $(libheapdb_coreclr_la_SOURCES)
.libs/musl/libmono-profiler-heapdb.so: $(libmono_profiler_heapdb_la_SOURCES)
.libs/musl/libheapdb-coreclr.so .libs/musl/libmono-profiler-heapdb.so: Makefile
	$(AM_V_CCLD)$(MKDIR_P) $(@D) && \
	$(MUSL_CC) $(DEFS) $(libmono_profiler_heapdb_la_CPPFLAGS) $(AM_CFLAGS) $(CFLAGS) -fPIC \
		-shared $(filter -Wl%,$(agent_ldflags)) -o $@ $(filter %.c,$^)

.PHONY: musl-agents
musl-agents: $(musl_agents)

# The command line for images that have no libraries at all.
EXTRA_PROGRAMS += heapdb-static
# Those of libcore.la's files that have USE_FIRST_VERSION are compiled again without it.
heapdb_static_SOURCES = packaging/static.c src/agent/system.c src/agent/word_packer.c
heapdb_static_CPPFLAGS = $(AM_CPPFLAGS) -DHEAPDB_STATIC
heapdb_static_LDFLAGS = -all-static
heapdb_static_LDADD = $(heapdb_OBJECTS) libcore.la $(static_editline_libs) \
	$(call static_libs_of,libarchive)
heapdb_static_DEPENDENCIES = $(heapdb_OBJECTS) libcore.la
static_editline_libs = $(if $(EDITLINE_LIBS),$(call static_libs_of,libedit))
static_libs_of = $(shell $(PKG_CONFIG) --static --libs $(1))

make_package = MAKE='$(MAKE)' STRIP='$(STRIP)' $(top_srcdir)/packaging/make-package
has_musl_cc = $(shell command -v $(firstword $(MUSL_CC)))

.PHONY: deb relocatable
deb: all
	$(if $(has_musl_cc),$(MAKE) $(AM_MAKEFLAGS) musl-agents)
	$(AM_V_at)+$(make_package) deb $(VERSION) $(host_cpu) $(D3_LICENCES)

relocatable: all
	$(if $(has_musl_cc),,$(error $(MUSL_CC) is missing; install musl-tools, or set MUSL_CC))
	$(MAKE) $(AM_MAKEFLAGS) musl-agents heapdb-static$(EXEEXT)
	$(AM_V_at)+$(make_package) relocatable $(VERSION) $(host_cpu) $(D3_LICENCES)

CLEANFILES += $(musl_agents) heapdb-static$(EXEEXT) heapdb_*.deb heapdb-*-linux-*.tar.gz

# `make distcheck` runs this on what the tarball installs.
INSTALLED_CHECK = :
installcheck-local:
	$(if $(bin_PROGRAMS),'$(DESTDIR)$(bindir)/heapdb' --version)
	$(INSTALLED_CHECK) '$(DESTDIR)$(prefix)'
