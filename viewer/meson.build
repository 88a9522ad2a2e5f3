# One script from the TypeScript, and then the page's three parts as C arrays.
timeline_parts = {
  'timeline_html': files('page.html'),
  'timeline_css': files('style.css'),
  'timeline_js': custom_target('timeline.js', input: 'main.ts', output: 'timeline.js',
    depend_files: run_command('sh', '-c', 'cd "$0" && ls data/* state/* render/* panels/* interaction/*',
      meson.current_source_dir(), check: true).stdout().split(),
    command: [find_program('esbuild'), '@INPUT@', '--bundle', '--minify', '--target=es2020',
      '--log-level=warning', '--outfile=@OUTPUT@']),
}
foreach symbol, part : timeline_parts
  sources += custom_target(symbol, input: part, output: symbol + '.c',
    command: [find_program('../scripts/embed'), symbol, '@INPUT@', '@OUTPUT@'])
endforeach
