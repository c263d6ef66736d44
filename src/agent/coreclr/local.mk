include src/agent/coreclr/host/local.mk
include src/agent/coreclr/types/local.mk
include src/agent/coreclr/snapshot/local.mk
include src/agent/coreclr/collections/local.mk
include src/agent/coreclr/tracing/local.mk

pkglib_LTLIBRARIES += libheapdb-coreclr.la
libheapdb_coreclr_la_SOURCES = $(agent_sources) $(coreclr_sources) src/agent/coreclr/host/follower_list.c
libheapdb_coreclr_la_LDFLAGS = $(agent_ldflags)
