data = get_option('datadir')
install_symlink('vcpu_blocker_analyzer', pointing_to: 'whywait', install_dir: get_option('bindir'))
install_data('whywait-from-ctf', install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
install_data('completion/whywait.bash', rename: 'whywait',
  install_dir: data / 'bash-completion/completions')
install_data('completion/_whywait', install_dir: data / 'zsh' /
  (get_option('prefix') == '/usr' and import('fs').exists('/etc/debian_version') ?
   'vendor-completions' : 'site-functions'))
install_data('../README.md', install_dir: data / 'doc/whywait')
install_subdir('../contrib', install_dir: data / 'doc/whywait')
install_subdir('../docs', install_dir: data / 'doc/whywait')

have_man = find_program('help2man', required: false).found() and meson.can_run_host_binaries()
summary('man pages', have_man ? 'yes' : 'NO: they need help2man')
foreach command : have_man ? ['', 'run', 'record', 'report', 'requests', 'threads', 'vcpu', 'flame',
                              'timeline', 'view', 'tlb', 'diff', 'export', 'info'] : []
  custom_target(output: command == '' ? 'whywait.1' : 'whywait-@0@.1'.format(command),
    command: [files('man/make-page'), program, command], depend_files: 'man/whywait.h2m',
    capture: true, install: true, install_dir: get_option('mandir') / 'man1')
endforeach
