#include "agent/mono/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "agent/system.h"

enum { DEFAULT_NURSERY_SIZE = 4 << 20, LEAST_NURSERIES_IN_HEAP = 4 };

static struct settings settings = {.is_concurrent = true, .nursery_bytes = DEFAULT_NURSERY_SIZE};
static uint64_t soft_limit_bytes;

/* What follows the key, if the text starts with it. */
static const char *value_of(const char *text, const char *key)
{
    return strncmp(text, key, strlen(key)) == 0 ? text + strlen(key) : NULL;
}

/* Digits, and perhaps k, m or g. SGen ignores anything else. */
static void read_size(const char *parameter, const char *key, uint64_t *size)
{
    static const char units[] = "kKmMgG";
    const char *value = value_of(parameter, key);
    size_t digits = value ? strspn(value, "0123456789") : 0;
    if (!digits)
        return;
    const char *unit = value[digits] ? strchr(units, value[digits]) : NULL;
    if (strchr(", ", value[digits + (unit != NULL)]))
        *size = agent_parse_number(value) << (unit ? 10 * (1 + (unit - units) / 2) : 0);
}

static void read_parameter(const char *parameter)
{
    const char *major = value_of(parameter, "major=marksweep");
    if (major)
        settings.is_concurrent = major[0] == '-';
    read_size(parameter, "max-heap-size=", &settings.max_heap_bytes);
    read_size(parameter, "soft-heap-limit=", &soft_limit_bytes);
    read_size(parameter, "nursery-size=", &settings.nursery_bytes);
}

static void read_parameters(const char *parameters)
{
    if (!parameters)
        return;
    for (const char *at = parameters; at; at = strchr(at, ','), at += at != NULL)
        read_parameter(at);
    if (strstr(parameters, "-par") || strstr(parameters, "mode=throughput") ||
        strstr(parameters, "mode=pause"))
        settings.has_parallel_workers = true;
}

static void keep_last_option(const char *words, char **kept)
{
    static const char option[] = "--gc-params=";
    for (const char *at = words; at && (at = strstr(at, option));) {
        at += strlen(option);
        free(*kept);
        *kept = strndup(at, strcspn(at, " "));
    }
}

/* What follows the assembly is for the program. */
static bool is_assembly(const char *argument)
{
    const char *dot = strrchr(argument, '.');
    return argument[0] != '-' && dot && (strcmp(dot, ".exe") == 0 || strcmp(dot, ".dll") == 0);
}

static void keep_last_argument(char **kept)
{
    FILE *arguments = fopen("/proc/self/cmdline", "re");
    if (!arguments)
        return;
    char *argument = NULL;
    for (size_t capacity = 0;
         getdelim(&argument, &capacity, '\0', arguments) > 0 && !is_assembly(argument);)
        keep_last_option(argument, kept);
    free(argument);
    fclose(arguments);
}

/* Only the last --gc-params counts, and MONO_GC_PARAMS overrides it setting by setting. */
void settings_learn(void)
{
    char *option = NULL;
    keep_last_option(getenv("MONO_ENV_OPTIONS"), &option);
    keep_last_argument(&option);
    read_parameters(option);
    free(option);
    read_parameters(getenv("MONO_GC_PARAMS"));

    uint64_t least = LEAST_NURSERIES_IN_HEAP * settings.nursery_bytes;
    least = soft_limit_bytes > least ? soft_limit_bytes : least;
    if (settings.max_heap_bytes && settings.max_heap_bytes < least)
        settings.max_heap_bytes = least;
}

struct settings settings_read(void)
{
    return settings;
}
