sources += files(
  'address_space.c', 'binaries.c', 'build_id.c', 'chain_cache.c', 'debug_file.c', 'demangle.c',
  'elf_file.c', 'files.c', 'jit_map.c', 'kallsyms.c', 'kernel.c', 'symbol_table.c', 'symbols.c',
  'unwind.c',
)
