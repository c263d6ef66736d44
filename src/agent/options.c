#include "agent/options.h"

#include <stdlib.h>
#include <string.h>

#include "agent/system.h"
#include "wire/rendezvous.h"

/* The text after `prefix`, or NULL. */
static const char *after(const char *option, const char *prefix)
{
    return strncmp(option, prefix, strlen(prefix)) == 0 ? option + strlen(prefix) : NULL;
}

static void read_option(struct agent_options *options, const char *option)
{
    const char *seconds = after(option, "wait="), *name = after(option, "connect=");
    if (seconds || strcmp(option, "wait") == 0) {
        options->wait_seconds = seconds ? (uint32_t)agent_parse_number(seconds) : 0;
        options->wait = !seconds || options->wait_seconds > 0;
    } else if (name && strlen(name) < sizeof options->connect) {
        memcpy(options->connect, name, strlen(name) + 1);
    } else if (strcmp(option, "alloc") == 0) {
        options->alloc = true;
    } else if (strcmp(option, "alloc=exact") == 0) {
        options->alloc = options->alloc_exact = true;
    }
}

static void read_list(struct agent_options *options, const char *list)
{
    while (list && *list) {
        size_t size = strcspn(list, ",");
        char option[128] = "";
        if (size < sizeof option)
            memcpy(option, list, size);
        read_option(options, option);
        list += size + (list[size] == ',');
    }
}

struct agent_options agent_options_read(const char *more)
{
    struct agent_options options = {0};
    read_list(&options, getenv(RENDEZVOUS_OPTIONS_VARIABLE));
    read_list(&options, more);
    return options;
}
