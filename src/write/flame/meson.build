foreach kind, entry : {'js': 'main.ts', 'css': 'style.css'}
  bundle = custom_target('flame.' + kind, output: 'flame.' + kind,
    input: meson.project_source_root() / 'viewer/flame' / entry,
    depend_files: files(run_command('find', meson.project_source_root() / 'viewer/flame',
      '-type', 'f', check: true).stdout().strip().split('\n')),
    command: [find_program('esbuild'), '@INPUT@', '--bundle', '--minify', '--target=es2020',
      '--log-level=warning', '--outfile=@OUTPUT@'])
  sources += custom_target('flame_' + kind + '.c', input: bundle, output: 'flame_' + kind + '.c',
    command: [meson.project_source_root() / 'scripts/embed', 'flame_' + kind, '@INPUT@', '@OUTPUT@'])
endforeach
