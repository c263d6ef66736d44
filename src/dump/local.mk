# Reading a process that has no agent: a dump, or one that is stopped from outside.
core_sources += src/dump/calls.c src/dump/calls.h src/agent/call_methods.c src/agent/call_notes.c src/agent/value_layout.c
core_sources += src/dump/code_ranges.c src/dump/code_ranges.h src/dump/core_pointers.c
core_sources += src/dump/methods.c src/dump/methods.h src/clr/precodes.c
core_sources += src/dump/core.c src/dump/core.h src/dump/core_files.c src/dump/core_state.h
core_sources += src/dump/core_import.c src/dump/core_import.h
core_sources += src/dump/core_watch.c src/dump/core_watch.h
core_sources += src/dump/elf_core.c src/dump/elf_core.h src/dump/elf_image.c src/dump/elf_image.h
core_sources += \
	src/dump/outside.c src/dump/outside.h \
	src/dump/outside_process.c src/dump/outside_process.h \
	src/dump/outside_views.c src/dump/outside_views.h \
	src/dump/traced.c src/dump/traced.h src/dump/traced_hold.h src/dump/traced_holder.c \
	src/dump/traced_rights.c src/dump/traced_rights.h
core_sources += src/dump/process.c src/dump/process.h
core_sources += src/dump/runtime.c src/dump/runtime.h src/dump/runtime_threads.c
core_sources += src/dump/runtime_version.c src/dump/runtime_version.h
core_sources += src/dump/sysroot.c src/dump/sysroot.h

# The walk, and the agent's encoders that it writes with.
core_sources += \
	src/dump/loader_roots.c src/dump/loader_roots.h \
	src/dump/losses.c src/dump/losses.h \
	src/dump/ranges.c src/dump/ranges.h \
	src/dump/roots.c src/dump/roots.h \
	src/dump/snapshot.c src/dump/snapshot.h \
	src/dump/walk.c src/dump/walk.h src/dump/walk_hook.h \
	src/agent/channel.c src/agent/class_table.c src/agent/message.c src/agent/naming.c \
	src/agent/stream.c src/agent/system.c src/agent/walk.c src/agent/walk_values.c \
	src/agent/word_packer.c src/agent/coreclr/snapshot/gc_roots.c

# Classes and statics, and the agent's code that names them.
core_sources += $(type_sources) src/agent/digest.c \
	src/dump/statics.c src/dump/statics.h \
	src/dump/types.c src/dump/types.h \
	src/dump/types_classes.c src/dump/types_classes.h \
	src/dump/types_modules.c src/dump/types_modules.h \
	src/dump/types_source.c src/dump/types_source.h

# Damages copies of a small real dump: make fuzz-dump DUMP=core_20260101_120000
.PHONY: fuzz-dump
dump_fuzz_cc = $(CC) -g -O1 -fsanitize=address,undefined -fno-sanitize-recover=all
dump_fuzz_sanitized = $(patsubst %.c,fuzz/sanitized/%.o,tests/fuzz/dump.c \
	$(sort $(filter src/agent/%.c src/clr/%.c src/dump/%.c,$(core_sources))))
fuzz/sanitized/%.o: $(top_srcdir)/%.c libcore.la
	$(MKDIR_P) $(@D)
	$(dump_fuzz_cc) $(DEFS) $(AM_CPPFLAGS) -c -o $@ $<
fuzz-dump: $(dump_fuzz_sanitized)
	$(dump_fuzz_cc) -o fuzz/dump $(dump_fuzz_sanitized) .libs/libcore.a $(CORE_LIBS) -lm
	fuzz/dump '$(or $(DUMP),$(error name a small dump with DUMP=FILE))' 1000000000 $(or $(FUZZ_SECONDS),60)
