#include "record/tlb/uprobes.h"

#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

/* The kernel's uprobe_multi link, which libbpf 1.1 and its headers predate. */
enum { ATTACH_UPROBE_MULTI = 48, UPROBE_MULTI_RETURN = 1 };
typedef struct {
    uint32_t program, target, attach_type, link_flags;
    uint64_t path, offsets, reference_counters, cookies;
    uint32_t count, flags, pid, padding;
} MultiLinkRequest;

struct Uprobes {
    bool batched;
    GPtrArray *links; /* if batched, descriptors; else struct bpf_link */
};

/* The link came with Linux 6.6, but until 6.10 its pid filter let only one thread through. */
static bool kernel_has_batches(void)
{
    struct utsname system;
    return uname(&system) == 0 && strverscmp(system.release, "6.10") >= 0;
}

Uprobes *uprobes_new(void)
{
    Uprobes *uprobes = g_new(Uprobes, 1);
    *uprobes = (Uprobes){kernel_has_batches(), g_ptr_array_new()};
    return uprobes;
}

static void remove_link(void *link, void *data)
{
    const Uprobes *uprobes = data;
    if (uprobes->batched)
        close(GPOINTER_TO_INT(link));
    else
        bpf_link__destroy(link);
}

void uprobes_free(Uprobes *uprobes)
{
    /* In parallel, so that they can share the kernel's grace periods. */
    GThreadPool *pool = g_thread_pool_new(remove_link, uprobes, -1, false, NULL);
    for (guint i = 0; i < uprobes->links->len; i++)
        g_thread_pool_push(pool, uprobes->links->pdata[i], NULL);
    g_thread_pool_free(pool, false, true);
    g_ptr_array_unref(uprobes->links);
    g_free(uprobes);
}

void uprobes_prepare(const Uprobes *uprobes, struct bpf_program *program)
{
    if (uprobes->batched)
        bpf_program__set_expected_attach_type(program, (enum bpf_attach_type)ATTACH_UPROBE_MULTI);
}

static bool attach_batch(Uprobes *uprobes, const struct bpf_program *program,
                         const UprobeBatch *batch)
{
    MultiLinkRequest request = {
        .program = (uint32_t)bpf_program__fd(program),
        .attach_type = ATTACH_UPROBE_MULTI,
        .path = (uintptr_t)batch->path,
        .offsets = (uintptr_t)batch->offsets,
        .cookies = (uintptr_t)batch->cookies,
        .count = batch->count,
        .flags = batch->at_return ? UPROBE_MULTI_RETURN : 0,
        .pid = (uint32_t)batch->pid,
    };
    int link = (int)syscall(SYS_bpf, BPF_LINK_CREATE, &request, sizeof request);
    if (link >= 0)
        g_ptr_array_add(uprobes->links, GINT_TO_POINTER(link));
    return link >= 0;
}

bool uprobes_attach(Uprobes *uprobes, const struct bpf_program *program, const UprobeBatch *batch)
{
    if (uprobes->batched)
        return attach_batch(uprobes, program, batch);
    for (uint32_t i = 0; i < batch->count; i++) {
        LIBBPF_OPTS(bpf_uprobe_opts, options, .bpf_cookie = batch->cookies[i],
                    .retprobe = batch->at_return);
        struct bpf_link *link = bpf_program__attach_uprobe_opts(program, batch->pid, batch->path,
                                                                batch->offsets[i], &options);
        if (!link)
            return false;
        g_ptr_array_add(uprobes->links, link);
    }
    return true;
}
