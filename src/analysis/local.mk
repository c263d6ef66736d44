core_sources += \
	src/analysis/class_tree.h \
	src/analysis/dominators.h \
	src/analysis/graph.h \
	src/analysis/heap.h \
	src/analysis/leaks.h \
	src/analysis/memory.h \
	src/analysis/path.h \
	src/analysis/path_tree.h \
	src/analysis/paths.h
