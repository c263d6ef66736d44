#include "agent/naming.h"

#include <string.h>

enum {
    /* It fills only when an unload makes us describe many classes at once. */
    OUTBOX_CAPACITY = 64 << 20,
    MAX_FRAME_SIZE = NAMING_BATCH_SIZE / 2,
    MAX_NAME_SIZE = 16 << 10,
    MAX_MODULE_SIZE = 1024,
};

enum progress { NOT_DESCRIBED, NAMED, LAID_OUT, HAS_VALUES };

struct naming_memory {
    uint8_t outbox[OUTBOX_CAPACITY];
    uintptr_t owners[WIRE_MAX_CLASSES];
    uint8_t progress[WIRE_MAX_CLASSES];
    char name[MAX_NAME_SIZE], module[MAX_MODULE_SIZE], load_context[MAX_MODULE_SIZE];
};

bool naming_open(struct naming *naming, struct class_table *classes,
                 const struct class_describer *describer, void *context)
{
    *naming = (struct naming){.lock = PTHREAD_MUTEX_INITIALIZER,
                              .classes = classes,
                              .describer = describer,
                              .context = context,
                              .memory = agent_map(sizeof *naming->memory)};
    return naming->memory != NULL;
}

void naming_close(struct naming *naming)
{
    agent_unmap(naming->memory, sizeof *naming->memory);
}

void naming_want_layouts(struct naming *naming)
{
    pthread_mutex_lock(&naming->lock);
    naming->is_behind |= !naming->wants_layouts;
    naming->wants_layouts = true;
    pthread_mutex_unlock(&naming->lock);
}

void naming_want_values(struct naming *naming)
{
    pthread_mutex_lock(&naming->lock);
    naming->is_behind = naming->wants_values = true;
    for (uint32_t number = 1, limit = class_table_limit(naming->classes); number < limit; number++)
        if (naming->memory->progress[number] == HAS_VALUES)
            naming->memory->progress[number] = LAID_OUT;
    pthread_mutex_unlock(&naming->lock);
}

static struct message begin_frame(struct naming *naming, uint32_t type, uint32_t number)
{
    struct message frame =
        message_begin(naming->memory->outbox + naming->outbox_size, MAX_FRAME_SIZE, type);
    message_u(&frame, number);
    return frame;
}

static void describe_name(struct naming *naming, uint32_t number, uintptr_t key)
{
    struct naming_memory *memory = naming->memory;
    struct class_description class = {
        .name = text_begin(memory->name, sizeof memory->name),
        .module = text_begin(memory->module, sizeof memory->module),
        .load_context = text_begin(memory->load_context, sizeof memory->load_context)};
    naming->describer->describe(naming->context, key, &class);
    memory->owners[number] = class.owner;

    struct message frame = begin_frame(naming, WIRE_CLASS, number);
    message_text(&frame, class.name.size ? class.name.chars : "<unknown>");
    message_text(&frame, class.module.chars);
    message_text(&frame, class.load_context.chars);
    message_u(&frame, class.variant);
    naming->outbox_size += message_finish(&frame);
}

static void describe_layout(struct naming *naming, uint32_t number, uintptr_t key)
{
    struct message frame = begin_frame(naming, WIRE_LAYOUT, number);
    if (naming->describer->describe_layout(naming->context, key, &frame))
        naming->outbox_size += message_finish(&frame);
}

static void describe_values(struct naming *naming, uint32_t number, uintptr_t key)
{
    struct message frame = begin_frame(naming, WIRE_VALUE_LAYOUT, number);
    if (naming->describer->describe_values(naming->context, key, &frame))
        naming->outbox_size += message_finish(&frame);
}

/* Stops, and stays behind, once the outbox holds `enough`. Needs the lock. */
static void describe_new_classes(struct naming *naming, size_t enough)
{
    if (!atomic_exchange(&naming->classes->has_news, false) && !naming->is_behind)
        return;
    naming->is_behind = true;
    enum progress goal = naming->wants_values    ? HAS_VALUES
                         : naming->wants_layouts ? LAID_OUT
                                                 : NAMED;
    uint32_t limit = class_table_limit(naming->classes);
    for (uint32_t number = 1; number < limit; number++) {
        uintptr_t key = atomic_load(&naming->classes->keys[number]);
        uint8_t *progress = &naming->memory->progress[number];
        if (!key || *progress >= goal)
            continue;
        if (naming->outbox_size >= enough)
            return;
        if (*progress < NAMED)
            describe_name(naming, number, key);
        if (*progress < LAID_OUT && goal >= LAID_OUT)
            describe_layout(naming, number, key);
        if (goal == HAS_VALUES)
            describe_values(naming, number, key);
        *progress = (uint8_t)goal;
    }
    naming->is_behind = false;
}

static void forget_classes(struct naming *naming, uintptr_t owner)
{
    uint32_t limit = class_table_limit(naming->classes);
    for (uint32_t number = 1; number < limit; number++) {
        uintptr_t own = naming->memory->owners[number];
        /* A class that found no room in the outbox may be the owner's: never look at it again. */
        bool is_doubtful = naming->is_behind && naming->memory->progress[number] == NOT_DESCRIBED;
        if (is_doubtful || (own && (own == owner || own == ANY_OWNER || owner == ANY_OWNER)))
            class_table_forget(naming->classes, number);
    }
}

void naming_update(struct naming *naming, uintptr_t owner)
{
    pthread_mutex_lock(&naming->lock);
    describe_new_classes(naming, OUTBOX_CAPACITY - 3 * MAX_FRAME_SIZE);
    if (owner)
        forget_classes(naming, owner);
    pthread_mutex_unlock(&naming->lock);
}

size_t naming_take(struct naming *naming, uint8_t frames[NAMING_BATCH_SIZE])
{
    pthread_mutex_lock(&naming->lock);
    describe_new_classes(naming, NAMING_BATCH_SIZE / 4);
    uint8_t *outbox = naming->memory->outbox;
    size_t taken = 0;
    while (taken < naming->outbox_size) {
        struct wire_header header;
        memcpy(&header, outbox + taken, sizeof header);
        if (taken + sizeof header + header.size > NAMING_BATCH_SIZE)
            break;
        taken += sizeof header + header.size;
    }
    memcpy(frames, outbox, taken);
    naming->outbox_size -= taken;
    memmove(outbox, outbox + taken, naming->outbox_size);
    pthread_mutex_unlock(&naming->lock);
    return taken;
}
