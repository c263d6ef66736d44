core_sources += \
	src/record/profile_sink.c \
	src/record/profile_sink.h \
	src/report/allocations.c \
	src/report/allocations.h \
	src/report/checkpoints.c \
	src/report/checkpoints.h \
	src/store/profile_code.c \
	src/store/profile_code.h \
	src/store/profile_query.c \
	src/store/profile_query.h \
	src/store/profile_samples.c \
	src/store/profile_samples.h \
	src/store/ring.c \
	src/store/ring.h \
	src/wire/profile.h
sql_part_sources += src/sql/method_at.c
command_sources += src/cli/allocs.c src/cli/checkpoints.c
unit_suite_sources += tests/unit/profile_test.c tests/unit/ring_test.c
unit_support_sources += tests/unit/profile_fixture.c tests/unit/profile_fixture.h
