#include "agent/coreclr/estimate.h"

#include "agent/coreclr/capture.h"

bool estimate_snapshot(struct session *session, const struct take_request *request,
                       struct estimate *estimate)
{
    estimate->method =
        capture_uses_gc(session->context, request) ? METHOD_FORCED_GC : METHOD_SUSPEND;
    return true;
}

bool estimate_check_pause(struct session *session, const struct take_request *request)
{
    (void)session, (void)request;
    return true;
}
