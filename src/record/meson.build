# These need no eBPF.
sources += files('flight.c', 'reorder_buffer.c', 'known_stacks.c', 'launch.c', 'stack_sampler.c', 'object_names.c',
  'wait_stacks.c')

wanted = get_option('recorder')
libbpf = dependency('libbpf', required: false, include_type: 'system')
clang = find_program('clang', required: false)
bpftool = run_command(meson.project_source_root() / 'scripts/find-bpftool',
  check: false).stdout().strip()
bpf_arch = {'x86_64': 'x86', 'aarch64': 'arm64'}.get(host_machine.cpu_family(), '')
lacks = []
if wanted.disabled()
  lacks += 'it was turned off with -Drecorder=disabled'
endif
if bpf_arch == ''
  lacks += 'it runs on x86-64 and arm64 only'
endif
if not libbpf.found()
  lacks += 'libbpf-dev is missing'
elif libbpf.version().version_compare('<1.0')
  lacks += 'libbpf is @0@, and it needs 1.0 (Debian 12, Ubuntu 24.04)'.format(libbpf.version())
endif
if not clang.found()
  lacks += 'clang is missing'
endif
if bpftool == ''
  lacks += 'no bpftool works (on Ubuntu, install linux-tools-generic)'
endif
have_recorder = lacks.length() == 0
why_no_recorder = '; '.join(lacks)
if not have_recorder
  if wanted.enabled()
    error('the recorder cannot be built: ' + why_no_recorder)
  endif
  warning('the recorder is left out, so `run`, `record` and the live `tlb` will not work: ' +
    why_no_recorder + '. Every command that reads a trace will.')
endif
summary('eBPF recorder', have_recorder ? 'yes' : 'NO: ' + why_no_recorder)

if have_recorder
  libraries += libbpf
  # Debian keeps <asm/types.h> in a folder that clang searches only for the native target.
  multiarch = run_command(cc.cmd_array(), '-print-multiarch', check: false).stdout().strip()
  # With `input: 'NAME.bpf.c', output: 'NAME.bpf.o', depfile: 'NAME.bpf.d'`.
  compile_bpf = [clang, '-target', 'bpf', '-mcpu=v2', '-std=gnu11', '-O2', '-g', '-Wall',
    '-D__TARGET_ARCH_' + bpf_arch, '-I', meson.project_source_root() / 'src',
    '-idirafter', libbpf.get_variable('includedir'), '-idirafter', '/usr/include' / multiarch,
    '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@']
  # With `input: OBJECT, output: 'NAME.skel.h', capture: true`. Linking drops the DWARF.
  make_skeleton = ['sh', '-c', '"$0" gen object "$1.linked" "$1" && "$0" gen skeleton "$1.linked" name "$2"',
    bpftool, '@INPUT@']

  foreach name, option : {'recorder': '-DDIRECT_LOADS=0', 'recorder_direct': '-DDIRECT_LOADS=1'}
    object = custom_target(input: 'bpf/recorder.bpf.c', output: name + '.bpf.o',
      depfile: name + '.bpf.d', command: compile_bpf + option)
    sources += custom_target(input: object, output: name + '.skel.h', capture: true,
      command: make_skeleton + [name + '_bpf'])
  endforeach
  sources += files(
    'capture.c',
    'collector.c',
    'cpu_buffers.c',
    'cpu_events.c',
    'earlier_waits.c',
    'hooks.c',
    'host.c',
    'kvm.c',
    'libbpf_setup.c',
    'probes.c',
    'python_watch.c',
    'raw_batch.c',
    'raw_unwinder.c',
    'recorder.c',
    'request_hooks.c',
    'request_marks.c',
    'resolver.c',
    'runtime_stacks.c',
    'site_names.c',
    'slow_saves.c',
    'step_teacher.c',
    'store.c',
    'system_calls.c',
    'translator.c',
    'wake_origin.c',
  )
  install_data(meson.project_source_root() / 'dist/whywait-boot.service',
    install_dir: 'lib/systemd/system')
else
  sources += files('no_recorder.c')
endif

subdir('tlb')
