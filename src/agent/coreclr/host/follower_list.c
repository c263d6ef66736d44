#include "agent/coreclr/host/follower.h"

const struct follower *const all_followers[FOLLOWER_COUNT] = {&collections_follower,
                                                              &tracing_follower};
