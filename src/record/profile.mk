core_sources += src/wire/profile.h
