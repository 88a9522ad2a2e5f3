# Each page's script and style, bundled and then embedded as C arrays.
esbuild = find_program('esbuild')
viewer_files = run_command('sh', '-c', 'cd "$0" && ls data/* flame/* interaction/* panels/* render/* state/*',
  meson.current_source_dir(), check: true).stdout().split()

embedded = {'timeline_html': files('page.html'), 'timeline_css': files('style.css')}
foreach symbol, entry : {'timeline_js': 'main.ts', 'flame_js': 'flame/main.ts',
                         'flame_css': 'flame/style.css'}
  embedded += {symbol: custom_target(input: entry, output: symbol.replace('_', '.'),
    depend_files: viewer_files,
    command: [esbuild, '@INPUT@', '--bundle', '--minify', '--target=es2020', '--log-level=warning',
              '--outfile=@OUTPUT@'])}
endforeach
foreach symbol, part : embedded
  sources += custom_target(input: part, output: symbol + '.c',
    command: [find_program('../scripts/embed'), symbol, '@INPUT@', '@OUTPUT@'])
endforeach
