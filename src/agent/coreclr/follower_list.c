#include "agent/coreclr/follower.h"

const struct follower *const all_followers[FOLLOWER_COUNT] = {&collections_follower,
                                                              &tracing_follower};
