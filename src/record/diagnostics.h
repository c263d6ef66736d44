/* CoreCLR's diagnostics socket, and the one request that we make of it. The protocol is in
 * documentation/design-docs/ipc-protocol.md of dotnet/diagnostics. */
#ifndef HEAPDB_RECORD_DIAGNOSTICS_H
#define HEAPDB_RECORD_DIAGNOSTICS_H

#include "record/runtime_settings.h"
#include "record/sockets.h"
#include "wire/rendezvous.h"

bool diagnostics_find(const struct process *process, struct socket_name *socket,
                      struct error *error);

/* Asks the runtime to load the library. True when it answered; `*result` is its HRESULT. */
bool diagnostics_attach(const struct process *process, const struct socket_name *socket,
                        enum agent_role role, const char *library, const char *client_data,
                        uint32_t *result, struct error *error);

/* Whether a variable keeps an agent from being attached to the process, and which. */
bool diagnostics_are_disabled(const struct process *process, struct runtime_variable *cause);

#endif
