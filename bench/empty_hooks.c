/* empty_hooks TRACEPOINT...: attaches a BPF program that does nothing to each, until it is killed.
 * No recorder that needs those tracepoints can cost less. */
#include <bpf/bpf.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const struct bpf_insn nothing[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K},
                                              {.code = BPF_JMP | BPF_EXIT}};
    for (int i = 1; i < argc; i++) {
        int program = bpf_prog_load(BPF_PROG_TYPE_RAW_TRACEPOINT, NULL, "Dual MIT/GPL", nothing,
                                    sizeof nothing / sizeof *nothing, NULL);
        if (program < 0 || bpf_raw_tracepoint_open(argv[i], program) < 0)
            printf("this kernel has no %s, so the empty programs cost too little\n", argv[i]);
    }
    fflush(stdout);
    pause();
}
