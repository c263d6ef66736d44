agent_sources += \
	src/agent/profile.c \
	src/agent/profile.h \
	src/agent/profile_code.c \
	src/agent/profile_sites.c \
	src/agent/profile_state.h
