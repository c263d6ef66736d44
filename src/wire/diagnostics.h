/* The header of each message on CoreCLR's diagnostics socket, which the recorder and the agent both
 * speak to. */
#ifndef HEAPDB_WIRE_DIAGNOSTICS_H
#define HEAPDB_WIRE_DIAGNOSTICS_H

#include <stddef.h>
#include <stdint.h>

#define IPC_MAGIC "DOTNET_IPC_V1"

struct ipc_header {
    char magic[sizeof IPC_MAGIC];
    uint16_t size; /* with the header */
    uint8_t command_set, command;
    uint16_t reserved;
};
_Static_assert(sizeof(struct ipc_header) == 20, "the header is sent as it lies in memory");

static inline struct ipc_header ipc_header_for(uint8_t command_set, uint8_t command,
                                               size_t payload_size)
{
    return (struct ipc_header){.magic = IPC_MAGIC,
                               .size = (uint16_t)(sizeof(struct ipc_header) + payload_size),
                               .command_set = command_set,
                               .command = command};
}

#endif
