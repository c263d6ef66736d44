#include "agent/coreclr/statics.h"
struct statics *statics_find(struct session *session)
{
    (void)session;
    return NULL;
}
void statics_free(struct statics *statics)
{
    (void)statics;
}
void statics_add_roots(const struct statics *statics, struct profiler *profiler, struct walk *walk)
{
    (void)statics, (void)profiler, (void)walk;
}
