cmocka = dependency('cmocka', required: false)
if cmocka.found()
  units = []
  foreach name : ['inferred_rule', 'own_frame', 'profile', 'recorder_parts', 'runtimes', 'symbols', 'text_events', 'text_scanning', 'tracepoint']
    units += executable('unit-' + name, 'unit' / name + '.c', dependencies: [whywait, cmocka],
      build_by_default: false)
  endforeach
  alias_target('units', units)
endif

if get_option('fuzz')
  foreach name : ['archive', 'elf', 'flame', 'ftrace_text', 'go_table', 'hotspot', 'jit_map', 'perf_data', 'perf_script',
    'perfetto', 'python', 'recording', 'summed_stacks', 'trace_dat']
    executable('fuzz-' + name, 'fuzz' / name + '.c', 'fuzz/harness.c', dependencies: whywait,
      link_args: '-fsanitize=fuzzer')
  endforeach
endif

executable('window-queries', '../bench/window-queries.c', dependencies: whywait,
  build_by_default: false)
