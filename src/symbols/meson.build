sources += files(
  'address_space.c',
  'binaries.c',
  'build_id.c',
  'chain_cache.c',
  'debug_file.c',
  'debuginfod.c',
  'demangle.c',
  'dwarf_names.c',
  'dwarf_step.c',
  'elf_file.c',
  'elf_functions.c',
  'files.c',
  'jit_code.c',
  'jit_map.c',
  'kallsyms.c',
  'kernel.c',
  'mapped_elf.c',
  'plt.c',
  'proc_maps.c',
  'source_lines.c',
  'symbol_table.c',
  'symbols.c',
  'unwind.c',
  'unwind_rule.c',
  'user_stack.c',
)

zydis = cc.find_library('Zydis', required: false)
have_zydis = zydis.found() and cc.has_header_symbol('Zydis/Zydis.h', 'ZydisDecoderDecodeFull')
summary('Stacks through musl', have_zydis ? 'yes' : 'NO: code with no unwinding rules needs Zydis 4')
if have_zydis
  libraries += zydis
endif
sources += files(have_zydis ? 'inferred_rule.c' : 'no_inferred_rule.c')

subdir('runtime')
