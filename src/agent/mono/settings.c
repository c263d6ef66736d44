#include "agent/mono/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static struct settings settings = {.is_concurrent = true};

static void read_parameters(const char *parameters)
{
    if (!parameters)
        return;
    const char *major = strstr(parameters, "major=marksweep");
    if (major)
        settings.is_concurrent = major[strlen("major=marksweep")] == '-';
    if (strstr(parameters, "-par") || strstr(parameters, "mode=throughput") ||
        strstr(parameters, "mode=pause"))
        settings.has_parallel_workers = true;
}

static void read_options(const char *options)
{
    const char *option = options ? strstr(options, "--gc-params=") : NULL;
    read_parameters(option ? option + strlen("--gc-params=") : NULL);
}

void settings_learn(void)
{
    read_parameters(getenv("MONO_GC_PARAMS"));
    read_options(getenv("MONO_ENV_OPTIONS"));
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    if (!arguments)
        return;
    char *argument = NULL;
    for (size_t capacity = 0; getdelim(&argument, &capacity, '\0', arguments) > 0;)
        read_options(argument);
    free(argument);
    fclose(arguments);
}

struct settings settings_read(void)
{
    return settings;
}
