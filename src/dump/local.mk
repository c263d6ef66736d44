# Reading a process that has no agent: a dump, or one that is stopped from outside.
core_sources += src/dump/calls.c src/dump/calls.h src/agent/call_notes.c src/agent/value_layout.c
core_sources += src/dump/code_ranges.c src/dump/code_ranges.h
core_sources += src/dump/methods.c src/dump/methods.h src/clr/precodes.c
core_sources += src/dump/core.h src/dump/core_import.h
core_sources += src/dump/process.c src/dump/process.h
core_sources += src/dump/runtime.h
core_sources += src/dump/types.h
