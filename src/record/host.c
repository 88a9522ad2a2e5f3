#include "record/host.h"

#include "base/intern.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <mntent.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

enum { MINOR_BITS = 20, FILEID_KERNFS = 0xfe, MAX_CGROUPS = 1 << 14 };

struct Host {
    Trace *trace;
    const char *cgroup_root; /* NULL if none is mounted */
    int cgroup_root_fd;
    GHashTable *cgroups, *irqs, *disks; /* number -> name */
};

static const char *find_cgroup_root(void)
{
    const char *root = NULL;
    FILE *mounts = setmntent("/proc/self/mounts", "re");
    for (const struct mntent *mount; mounts && !root && (mount = getmntent(mounts));) {
        if (strcmp(mount->mnt_type, "cgroup2") == 0)
            root = intern_string(mount->mnt_dir);
    }
    if (mounts)
        endmntent(mounts);
    return root;
}

Host *host_new(Trace *trace)
{
    const char *root = find_cgroup_root();
    Host *host = g_new(Host, 1);
    *host = (Host){trace,
                   root,
                   root ? open(root, O_RDONLY | O_CLOEXEC) : -1,
                   g_hash_table_new(NULL, NULL),
                   g_hash_table_new(NULL, NULL),
                   g_hash_table_new(NULL, NULL)};
    return host;
}

void host_free(Host *host)
{
    if (host->cgroup_root_fd >= 0)
        close(host->cgroup_root_fd);
    g_hash_table_unref(host->cgroups);
    g_hash_table_unref(host->irqs);
    g_hash_table_unref(host->disks);
    g_free(host);
}

static const char *remembered(Host *host, GHashTable *names, uint64_t number,
                              const char *(*look_up)(const Host *host, uint64_t number))
{
    void *name;
    if (!g_hash_table_lookup_extended(names, (void *)number, NULL, &name)) {
        name = (char *)look_up(host, number);
        g_hash_table_insert(names, (void *)number, name);
    }
    return name;
}

/* A cgroup's id is the file handle of its directory. */
static const char *look_up_cgroup(const Host *host, uint64_t id)
{
    g_autofree struct file_handle *handle = g_malloc(sizeof *handle + sizeof id);
    *handle = (struct file_handle){sizeof id, FILEID_KERNFS};
    memcpy(handle->f_handle, &id, sizeof id);
    int fd = open_by_handle_at(host->cgroup_root_fd, handle, O_PATH | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    g_autofree char *link = g_strdup_printf("/proc/self/fd/%d", fd);
    g_autofree char *path = g_file_read_link(link, NULL);
    close(fd);
    if (!path || !g_str_has_prefix(path, host->cgroup_root))
        return NULL;
    const char *below = path + strlen(host->cgroup_root);
    return intern_transient_string(*below ? below : "/");
}

const char *host_cgroup_path(Host *host, uint64_t id)
{
    if (g_hash_table_size(host->cgroups) > MAX_CGROUPS)
        host_forget_cgroups(host);
    return remembered(host, host->cgroups, id, look_up_cgroup);
}

void host_forget_cgroups(Host *host)
{
    g_hash_table_remove_all(host->cgroups);
}

static bool identify_cgroup(const char *directory, uint64_t *id)
{
    struct statfs file_system;
    struct stat status;
    if (statfs(directory, &file_system) != 0 || file_system.f_type != CGROUP2_SUPER_MAGIC ||
        stat(directory, &status) != 0 || !S_ISDIR(status.st_mode))
        return false;
    *id = status.st_ino;
    return true;
}

bool host_find_cgroup(const Host *host, const char *path, uint64_t *id, GError **error)
{
    if (!host->cgroup_root)
        return fail(error, "--cgroup needs the unified hierarchy (cgroup2), and none is mounted");
    g_autofree char *below_root = g_build_filename(host->cgroup_root, path, NULL);
    return identify_cgroup(path, id) || identify_cgroup(below_root, id) ||
           fail(error,
                "%s is not a cgroup under %s; /proc/PID/cgroup gives a process's, after \"0::\"",
                path, host->cgroup_root);
}

static const char *look_up_irq(G_GNUC_UNUSED const Host *host, uint64_t irq)
{
    g_autofree char *path = g_strdup_printf("/sys/kernel/irq/%u/actions", (unsigned)irq);
    g_autofree char *name = NULL;
    if (g_file_get_contents(path, &name, NULL, NULL) && *g_strchomp(name))
        return intern_string(name);
    return intern_printf("irq %u", (unsigned)irq);
}

const char *host_irq_name(Host *host, uint32_t irq)
{
    return remembered(host, host->irqs, irq, look_up_irq);
}

static const char *look_up_disk(const Host *host, uint64_t number)
{
    uint32_t device = (uint32_t)number;
    g_autofree char *link = g_strdup_printf("/sys/dev/block/%u:%u", device >> MINOR_BITS,
                                            device & ((1U << MINOR_BITS) - 1));
    g_autofree char *path = g_file_read_link(link, NULL);
    g_autofree char *name = path ? g_path_get_basename(path) : NULL;
    if (name)
        g_hash_table_insert(host->trace->device_names, GUINT_TO_POINTER(device),
                            (char *)intern_string(name));
    return trace_device_name(host->trace, device);
}

const char *host_disk_name(Host *host, uint32_t device)
{
    return remembered(host, host->disks, device, look_up_disk);
}
