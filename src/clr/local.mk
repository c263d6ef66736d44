# What we know of CoreCLR. It links libc alone, and reads through memory.h.
clr_sources = \
	src/clr/debugger_table.c src/clr/debugger_table.h \
	src/clr/descriptor.c src/clr/descriptor.h \
	src/clr/field_record.h \
	src/clr/image.c src/clr/image.h \
	src/clr/layout.c src/clr/layout.h \
	src/clr/layout_table.h \
	src/clr/memory.h \
	src/clr/object.h \
	src/clr/regions.c src/clr/regions.h \
	src/clr/row_table.c src/clr/row_table.h \
	src/clr/signature.c src/clr/signature.h \
	src/clr/statics.c src/clr/statics.h \
	src/clr/thread_statics.c src/clr/thread_statics.h \
	src/clr/type_tables.c src/clr/type_tables.h \
	src/clr/types.c src/clr/types.h

coreclr_sources += $(clr_sources)
