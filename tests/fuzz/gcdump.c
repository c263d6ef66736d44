/* A libFuzzer target: any bytes are imported whole, or refused with a message. */
#include <stdlib.h>

#include "formats/gcdump_import.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct store *store;
    struct error error = {0};
    if (!store && !store_open("fuzz", STORE_TEMPORARY, &store, &error))
        abort();
    if (!store_begin(store, &error))
        abort();
    struct gcdump_source source = {.path = "fuzz", .data = data, .size = size};
    struct snapshot snapshot;
    if (gcdump_import(store, &source, &snapshot, &error) ? snapshot.total_bytes < 0
                                                         : !*error.message)
        abort();
    store_rollback(store);
    return 0;
}
