#include "record/agent_files.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/array.h"
#include "base/proc_files.h"
#include "record/sockets.h"

static bool join(char path[PATH_MAX], const char *first, const char *second, const char *third)
{
    return snprintf(path, PATH_MAX, "%s%s%s", first, second, third) < PATH_MAX;
}

bool agent_locate(const char *library, bool is_musl, char path[PATH_MAX], struct error *error)
{
    char own_folder[PATH_MAX] = "", candidate[PATH_MAX], name[NAME_MAX];
    if (readlink("/proc/self/exe", own_folder, sizeof own_folder - 1) > 0)
        *strrchr(own_folder, '/') = '\0';
    snprintf(name, sizeof name, "%s%s", is_musl ? "musl/" : "", library);
    const char *const places[][2] = {
        {own_folder, "/.libs/"}, {own_folder, "/../lib/heapdb/"}, {PKGLIBDIR, "/"}};
    for (size_t i = 0; i < COUNT_OF(places); i++)
        if (join(candidate, places[i][0], places[i][1], name) && realpath(candidate, path))
            return true;
    return error_set(error, "the agent %s is not in %s/../lib/heapdb; %s", name, own_folder,
                     is_musl ? "use the relocatable tarball, which has agents for musl"
                             : "install heapdb again");
}

/* A library may stay mapped after it detaches, and a copy under a new name would join it. glibc
 * knows a loaded library by its soname, even when its file is gone; musl knows it by its file. */
static bool name_loaded_agent(struct delivery *delivery)
{
    const struct process *process = delivery->process;
    return process->loaded_agent[0] &&
           join(delivery->path, process->is_musl ? process->loaded_agent : AGENT_FOR_CORECLR, "",
                "");
}

static bool is_installed_file(const struct delivery *delivery, const char *path)
{
    char seen[PATH_MAX];
    struct stat ours, theirs;
    return join(seen, proc_path(delivery->process->pid, "root").text, path, "") &&
           stat(delivery->installed, &ours) == 0 && stat(seen, &theirs) == 0 &&
           ours.st_dev == theirs.st_dev && ours.st_ino == theirs.st_ino;
}

static bool name_installed_agent(struct delivery *delivery)
{
    return join(delivery->path, delivery->installed, "", "") &&
           is_installed_file(delivery, delivery->path);
}

/* For a sidecar, which shares the process's PID namespace and user but not its files. */
static bool name_agent_through_proc(struct delivery *delivery)
{
    return delivery->process->uid == geteuid() &&
           join(delivery->path, proc_path(getpid(), "root").text, delivery->installed, "") &&
           is_installed_file(delivery, delivery->path);
}

static bool set_obstacle(struct delivery *delivery, const char *folder, const char *cause)
{
    if (!delivery->obstacle[0])
        snprintf(delivery->obstacle, sizeof delivery->obstacle, "%.160s: %s", folder, cause);
    return false;
}

static int create_copy(const struct process *process, int folder, const char *name)
{
    int flags = O_WRONLY | O_CREAT | O_EXCL | O_NOFOLLOW | O_CLOEXEC;
    int fd = openat(folder, name, flags, 0500);
    if (fd >= 0 || errno != EOVERFLOW)
        return fd;
    /* The file system of a container with its own users has no name for ours. */
    int gid = setfsgid(process->gid), uid = setfsuid(process->uid);
    fd = openat(folder, name, flags, 0500);
    setfsuid((uid_t)uid);
    setfsgid((gid_t)gid);
    return fd;
}

static bool fill_copy(const char *source_path, int copy)
{
    int source = open(source_path, O_RDONLY | O_CLOEXEC);
    if (source < 0)
        return false;
    ssize_t sent;
    while ((sent = sendfile(copy, source, NULL, 1 << 20)) > 0)
        continue;
    close(source);
    return sent == 0 && fchmod(copy, 0555) == 0;
}

static bool copy_into(struct delivery *delivery, const char *folder, int fd)
{
    struct stat status;
    struct statvfs mount;
    if (fstat(fd, &status) != 0 || fstatvfs(fd, &mount) != 0)
        return set_obstacle(delivery, folder, strerror(errno));
    if (mount.f_flag & ST_NOEXEC)
        return set_obstacle(delivery, folder, "mounted noexec");
    struct socket_name name;
    struct error ignored;
    if ((status.st_mode & (S_IWOTH | S_ISVTX)) == S_IWOTH && folder != delivery->agent_dir)
        return set_obstacle(delivery, folder, "any user could replace the agent there");
    if (!socket_name_random("/libheapdb-coreclr-", &name, &ignored) ||
        !join(delivery->path, folder, name.text + 1, ".so"))
        return set_obstacle(delivery, folder, strerror(ENAMETOOLONG));
    int copy = create_copy(delivery->process, fd, basename(delivery->path));
    if (copy < 0)
        return set_obstacle(delivery, folder, strerror(errno));
    bool ok =
        fill_copy(delivery->installed, copy) || set_obstacle(delivery, folder, strerror(errno));
    close(copy);
    if (!ok)
        unlinkat(fd, basename(delivery->path), 0);
    return ok;
}

static bool name_copy(struct delivery *delivery, const char *folder)
{
    delivery->copy_folder =
        proc_open_as_seen_by(delivery->process->pid, folder, O_PATH | O_DIRECTORY);
    if (delivery->copy_folder < 0)
        return set_obstacle(delivery, folder, strerror(errno));
    delivery->has_copy = copy_into(delivery, folder, delivery->copy_folder);
    if (!delivery->has_copy)
        close(delivery->copy_folder);
    return delivery->has_copy;
}

static bool name_copy_in_temporary_folder(struct delivery *delivery)
{
    char folder[PATH_MAX];
    const char *file = delivery->temporary_file;
    snprintf(folder, sizeof folder, "%.*s", (int)(basename(file) - file), file);
    for (size_t size = strlen(folder); size > 1 && folder[size - 1] == '/'; size--)
        folder[size - 1] = '\0';
    return name_copy(delivery, folder);
}

/* A read-only container still has a writable /dev, unless it is the machine's own. */
static const char *const other_folders[] = {"/tmp", "/var/tmp", "/dev/shm", "/dev"};

static bool (*const first_ways[])(struct delivery *) = {
    name_installed_agent, name_agent_through_proc, name_copy_in_temporary_folder};

static bool try_step(struct delivery *delivery, size_t step)
{
    if (step == 0)
        return name_loaded_agent(delivery);
    if (delivery->agent_dir)
        return step == 1 && name_copy(delivery, delivery->agent_dir);
    if (step <= COUNT_OF(first_ways))
        return first_ways[step - 1](delivery);
    const char *folder = other_folders[step - 1 - COUNT_OF(first_ways)];
    return (strcmp(folder, "/dev") != 0 ||
            !proc_shares_namespace(delivery->process->pid, "ns/mnt")) &&
           name_copy(delivery, folder);
}

bool delivery_next(struct delivery *delivery, struct error *error)
{
    delivery_end(delivery, false);
    if (!delivery->installed[0] &&
        !agent_locate(AGENT_FOR_CORECLR, delivery->process->is_musl, delivery->installed, error))
        return false;
    while (delivery->step <= COUNT_OF(first_ways) + COUNT_OF(other_folders))
        if (try_step(delivery, delivery->step++))
            return true;
    if (!delivery->obstacle[0] || !delivery->agent_dir)
        return error_set(error,
                         "process %d could not load the agent from any folder%s%s%s; name one that "
                         "it may run code from with --agent-dir",
                         delivery->process->pid, delivery->obstacle[0] ? " (" : "",
                         delivery->obstacle, delivery->obstacle[0] ? ")" : "");
    return error_set(
        error,
        "cannot put the agent in %s; give --agent-dir a writable folder, as process %d sees it",
        delivery->obstacle, delivery->process->pid);
}

void delivery_end(struct delivery *delivery, bool is_loaded)
{
    if (!delivery->has_copy)
        return;
    if (!is_loaded || !delivery->process->is_musl)
        unlinkat(delivery->copy_folder, basename(delivery->path), 0);
    close(delivery->copy_folder);
    delivery->has_copy = false;
}
