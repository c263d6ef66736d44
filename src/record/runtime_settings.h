/* A CoreCLR process's settings, read from outside by the runtime's own rules. */
#ifndef HEAPDB_RECORD_RUNTIME_SETTINGS_H
#define HEAPDB_RECORD_RUNTIME_SETTINGS_H

#include "record/process.h"

struct runtime_variable {
    char name[64]; /* with the prefix that counted */
    uint64_t number;
};

/* DOTNET_NAME or, if that is unset or empty, COMPlus_NAME; in hexadecimal. False if that is none.
 */
bool runtime_variable_read(const struct process *process, const char *name,
                           struct runtime_variable *variable);

/* The text of the program's runtimeconfig.json, which the caller frees; or NULL. */
char *runtime_config_read(const struct process *process);
/* A number among its `configProperties`; 0 if there is none. False if `config` (or NULL) is not
 * JSON that we can read. */
bool runtime_config_number(const char *config, const char *key, uint64_t *number);

#endif
