# It calls no API of the runtime, and src/dump links it too.
type_sources = \
	src/agent/coreclr/types/call_classes.c src/agent/coreclr/types/call_classes.h \
	src/agent/coreclr/types/continuations.c src/agent/coreclr/types/continuations.h \
	src/agent/coreclr/types/field_names.c src/agent/coreclr/types/field_names.h \
	src/agent/coreclr/types/loaded_types.c src/agent/coreclr/types/loaded_types.h \
	src/agent/coreclr/types/static_list.c src/agent/coreclr/types/static_list.h \
	src/agent/coreclr/types/struct_index.c src/agent/coreclr/types/struct_index.h \
	src/agent/coreclr/types/type_digest.c src/agent/coreclr/types/type_digest.h \
	src/agent/coreclr/types/type_names.c src/agent/coreclr/types/type_names.h \
	src/agent/coreclr/types/type_source.h \
	src/agent/coreclr/types/value_fields.c src/agent/coreclr/types/value_fields.h

coreclr_sources += $(type_sources)
