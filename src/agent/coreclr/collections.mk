coreclr_sources += src/agent/coreclr/collections.c
