/* A libFuzzer target: whatever an agent sends is refused with a message, or stored so that it reads
 * back. Link it with tests/unit/replay.c. */
#include <stdio.h>
#include <stdlib.h>

#include "../unit/replay.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct replay replay;
    if ((!replay.output.store && !output_open(&replay.output, NULL, &replay.error)) ||
        !replay_is_safe(&replay, data, size)) {
        puts(replay.error.message);
        abort();
    }
    return 0;
}
