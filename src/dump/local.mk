# Reading a process that has no agent: a dump, or one that is stopped from outside.
core_sources += src/dump/core.h src/dump/core_import.h
core_sources += src/dump/process.c src/dump/process.h
core_sources += src/dump/runtime.h
core_sources += src/dump/types.h
