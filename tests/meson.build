cmocka = dependency('cmocka', required: false)
if cmocka.found()
  foreach name : run_command('sh', '-c', 'ls unit | sed -n "s/\\.c$//p"', check: true).stdout().split()
    executable('unit-' + name, 'unit' / name + '.c', dependencies: [whywait, cmocka])
  endforeach
endif

if get_option('fuzz')
  foreach name : run_command('sh', '-c', 'ls fuzz | sed -n "/harness/d; s/\\.c$//p"', check: true).stdout().split()
    executable('fuzz-' + name, 'fuzz' / name + '.c', 'fuzz/harness.c', dependencies: whywait,
      link_args: '-fsanitize=fuzzer')
  endforeach
endif
