#include "agent/mono/ledger.h"

#include <stdlib.h>

#include "agent/system.h"

enum { BUCKET_BITS = 13 };

struct node {
    struct compiled code;
    struct node *older;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct node *buckets[1 << BUCKET_BITS];
static uint64_t last_serial;

static struct node **bucket_of(const MonoMethod *method)
{
    return &buckets[(uintptr_t)method * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS)];
}

static struct node *find(const struct compiled *code)
{
    struct node *node = *bucket_of(code->method);
    while (node && (node->code.method != code->method || node->code.start != code->start))
        node = node->older;
    return node;
}

bool ledger_add(struct compiled *code)
{
    struct node *node = malloc(sizeof *node);
    pthread_mutex_lock(&lock);
    bool is_new = !find(code);
    code->serial = ++last_serial;
    if (is_new && node) {
        *node = (struct node){*code, *bucket_of(code->method)};
        *bucket_of(code->method) = node;
        node = NULL;
    }
    pthread_mutex_unlock(&lock);
    free(node);
    return is_new;
}

uint64_t ledger_next_serial(void)
{
    pthread_mutex_lock(&lock);
    uint64_t serial = last_serial + 1;
    pthread_mutex_unlock(&lock);
    return serial;
}

MonoDomain *ledger_find_domain(MonoMethod *method, MonoDomain *preferred)
{
    MonoDomain *found = NULL;
    pthread_mutex_lock(&lock);
    for (struct node *node = *bucket_of(method); node && found != preferred; node = node->older) {
        if (node->code.method == method)
            found = node->code.domain;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

bool ledger_remove(MonoMethod *method, MonoDomain *domain, struct compiled *removed)
{
    pthread_mutex_lock(&lock);
    struct node **link = bucket_of(method);
    while (*link && ((*link)->code.method != method || (domain && (*link)->code.domain != domain)))
        link = &(*link)->older;
    struct node *node = *link;
    if (node)
        *link = node->older;
    pthread_mutex_unlock(&lock);
    if (!node)
        return false;
    *removed = node->code;
    free(node);
    return true;
}

bool ledger_next(struct ledger_cursor *cursor, struct compiled *code)
{
    pthread_mutex_lock(&lock);
    const struct node *node = NULL;
    while (!node && cursor->bucket < sizeof buckets / sizeof(void *)) {
        uint64_t below = cursor->last_serial ? cursor->last_serial : cursor->end;
        for (node = buckets[cursor->bucket]; node && node->code.serial >= below;)
            node = node->older;
        cursor->last_serial = node ? node->code.serial : 0;
        cursor->bucket += !node;
    }
    if (node)
        *code = node->code;
    pthread_mutex_unlock(&lock);
    return node != NULL;
}

void ledger_if_live(const struct compiled *code, void (*use)(void *argument), void *argument)
{
    pthread_mutex_lock(&lock);
    if (find(code))
        use(argument);
    pthread_mutex_unlock(&lock);
}
