agent_sources += \
	src/agent/memory/address_set.c src/agent/memory/address_set.h \
	src/agent/memory/glibc_blocks.c src/agent/memory/glibc_blocks.h \
	src/agent/memory/heap_regions.h \
	src/agent/memory/landmarks.c src/agent/memory/landmarks.h \
	src/agent/memory/mappings.c src/agent/memory/mappings.h \
	src/agent/memory/measure.c src/agent/memory/measure.h \
	src/agent/memory/pages.c src/agent/memory/pages.h \
	src/agent/memory/process_counts.c src/agent/memory/process_counts.h \
	src/agent/memory/survey.c src/agent/memory/survey.h
