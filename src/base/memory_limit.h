/* How much memory a process uses, and how much it may: control groups (v1 and v2) and the machine.
 * Figures that cannot be read are -1. */
#ifndef HEAPDB_BASE_MEMORY_LIMIT_H
#define HEAPDB_BASE_MEMORY_LIMIT_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct memory_group {
    char folder[PATH_MAX]; /* empty when there is none that we can see */
    size_t mount_size;     /* how much of `folder` is its hierarchy's mount point */
    bool is_v2;
};

struct memory_limit {
    int64_t limit_bytes;
    int64_t used_bytes; /* without file cache, which the kernel gives up before it kills */
};

void memory_group_of(pid_t pid, struct memory_group *group);
/* The same from the text of /proc/PID/cgroup and /proc/self/mountinfo, which it cuts up. */
void memory_group_parse(char *groups, char *mounts, struct memory_group *group);
/* The same two for any controller, such as "cpu". */
void control_group_parse(const char *controller, char *groups, char *mounts,
                         struct memory_group *group);
void control_group_of(const char *controller, pid_t pid, struct memory_group *group);
/* A level is the group or one of its parents: the first `size` bytes of the folder. */
bool control_group_is_level(const struct memory_group *group, size_t size);
/* A level's file: its text, which the caller frees, or NULL; and its first number. */
char *control_group_read(const char *folder, size_t folder_size, const char *name);
int64_t control_group_number(const char *folder, size_t folder_size, const char *name);
/* Of the group and its parents, the one with the least room. False when none has a limit. */
bool memory_group_limit(const struct memory_group *group, struct memory_limit *limit);
/* The one that is set on the group itself. */
int64_t memory_group_own_limit(const struct memory_group *group);
/* Of the group and its parents. */
int64_t memory_group_lowest_limit(const struct memory_group *group);
/* Whether the OOM killer takes all of its processes with any one: `memory.oom.group`. */
bool memory_group_dies_as_one(const struct memory_group *group);

/* What a group is charged, for all of its processes. The three parts do not overlap. */
struct memory_charge {
    int64_t bytes, anonymous_bytes, file_bytes, shared_bytes;
};

/* False for the root group, which is the whole machine, and for one that we cannot see. */
bool memory_group_charge(const struct memory_group *group, struct memory_charge *charge);

/* What the group and the machine both still have to give. */
int64_t memory_room(const struct memory_group *group);

/* A size in /proc/PID/status, such as "VmData:". */
int64_t memory_status(pid_t pid, const char *key);
int64_t memory_resident(pid_t pid);
int64_t memory_of_machine(void);

struct fork_room {
    int64_t needed_bytes, free_bytes;
    int64_t most_anonymous_bytes; /* how far the process may grow and still fork; 0: not even now */
    bool dies_as_one;
};

/* A fork's worst case is that the process writes to all of its pages while the child walks. Where
 * the child's OOM kill would take the process along, that must also be free to grow as much again.
 * `child_bytes` are what the child takes for itself; they grow no faster than the process. */
struct fork_room memory_room_to_fork(pid_t pid, const struct memory_group *group,
                                     int64_t child_bytes);

#endif
