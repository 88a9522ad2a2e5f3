#include "record/request_hooks.h"

#include "record/bpf/protocol.h"
#include "recorder.skel.h"

#include <bpf/bpf.h>
#include <bpf/btf.h>
#include <unistd.h>

typedef enum { ANY_KERNEL, WITH_TRACEPOINTS, WITHOUT_TRACEPOINTS } Kernels;

typedef struct {
    const char *program;
    Kernels kernels;
    bool needed; /* for any request to be marked */
} Hook;

static const Hook hooks[] = {
    {"on_tcp_destroy", ANY_KERNEL, true},
    {"on_data_ready", WITH_TRACEPOINTS, true},
    {"on_receive", WITH_TRACEPOINTS, true},
    {"on_send", WITH_TRACEPOINTS, true},
    {"on_sock_def_readable", WITHOUT_TRACEPOINTS, true},
    {"on_inet_recvmsg", WITHOUT_TRACEPOINTS, true},
    {"on_inet_sendmsg", WITHOUT_TRACEPOINTS, true},
    {"on_inet_sendpage", WITHOUT_TRACEPOINTS},
    {"on_inet6_recvmsg", WITHOUT_TRACEPOINTS},
    {"on_inet6_sendmsg", WITHOUT_TRACEPOINTS},
    {"on_unix_stream_recvmsg", WITHOUT_TRACEPOINTS},
    {"on_unix_stream_sendmsg", WITHOUT_TRACEPOINTS},
    {"on_unix_stream_sendpage", WITHOUT_TRACEPOINTS},
};

static struct bpf_program *program_of(const struct recorder_bpf *bpf, const Hook *hook)
{
    return bpf_object__find_program_by_name(bpf->obj, hook->program);
}

/* A program whose target is missing would keep all the others from loading. */
static bool has_target(const struct btf *btf, const struct bpf_program *program)
{
    const char *section = bpf_program__section_name(program);
    const char *target = strchr(section, '/') + 1;
    if (!g_str_has_prefix(section, "tp_btf/"))
        return btf__find_by_name_kind(btf, target, BTF_KIND_FUNC) >= 0;
    g_autofree char *type = g_strconcat("btf_trace_", target, NULL);
    return btf__find_by_name_kind(btf, type, BTF_KIND_TYPEDEF) >= 0;
}

/* A kernel may have the functions, and forbid programs on them. */
static bool allows_function_hooks(const struct btf *btf)
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                              {.code = BPF_JMP | BPF_EXIT}};
    LIBBPF_OPTS(bpf_prog_load_opts, options, .expected_attach_type = BPF_TRACE_FEXIT,
                .attach_btf_id =
                    (uint32_t)btf__find_by_name_kind(btf, "inet_sendmsg", BTF_KIND_FUNC));
    int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, NULL, "Dual MIT/GPL", nothing,
                                G_N_ELEMENTS(nothing), &options);
    return program >= 0 && close(program) == 0;
}

static bool suits(const Hook *hook, bool has_tracepoints)
{
    return hook->kernels != (has_tracepoints ? WITHOUT_TRACEPOINTS : WITH_TRACEPOINTS);
}

void request_hooks_choose(struct recorder_bpf *bpf, const struct btf *btf, bool wanted)
{
    const Hook *end = hooks + G_N_ELEMENTS(hooks);
    bool has_tracepoints = has_target(btf, bpf->progs.on_receive);
    wanted = wanted && (has_tracepoints || allows_function_hooks(btf));
    for (const Hook *hook = hooks; hook < end; hook++) {
        if (hook->needed && suits(hook, has_tracepoints))
            wanted = wanted && has_target(btf, program_of(bpf, hook));
    }
    for (const Hook *hook = hooks; hook < end; hook++) {
        struct bpf_program *program = program_of(bpf, hook);
        bpf_program__set_autoload(program, wanted && suits(hook, has_tracepoints) &&
                                               has_target(btf, program));
    }
    if (!wanted) {
        bpf_map__set_max_entries(bpf->maps.connections, 1);
        bpf_map__set_max_entries(bpf->maps.first_arrivals, 1);
    }
}

bool request_hooks_attach(const struct recorder_bpf *bpf, GPtrArray *links)
{
    guint first = links->len;
    for (const Hook *hook = hooks; hook < hooks + G_N_ELEMENTS(hooks); hook++) {
        const struct bpf_program *program = program_of(bpf, hook);
        struct bpf_link *link =
            bpf_program__autoload(program) ? bpf_program__attach_trace(program) : NULL;
        if (link) {
            g_ptr_array_add(links, link);
        } else if (hook->needed && bpf_program__autoload(program)) {
            g_ptr_array_set_size(links, (int)first);
            return false;
        }
    }
    return links->len > first;
}
