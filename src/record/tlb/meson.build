have_tlb_probes = have_recorder and host_machine.cpu_family() == 'x86_64' and have_zydis
summary('QEMU TLB probes', have_tlb_probes ? 'yes' :
  'NO: they need the recorder and Zydis 4, on x86-64; recorded flushes can still be read')

if have_tlb_probes
  object = custom_target(input: 'tlb.bpf.c', output: 'tlb.bpf.o', depfile: 'tlb.bpf.d',
    command: compile_bpf)
  sources += custom_target(input: object, output: 'tlb.skel.h', capture: true,
    command: make_skeleton + ['tlb_bpf'])
  sources += files('code.c', 'pairing.c', 'probe_calibration.c', 'probes.c', 'qemu_layout.c',
    'target.c', 'uprobes.c', 'watch.c')
else
  sources += files('absent.c')
endif
