project('whywait', 'c', version: '0.1.0', license: 'MIT', meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'b_lto=true'])

cc = meson.get_compiler('c')
add_project_arguments(
  '-D_GNU_SOURCE', '-D_FILE_OFFSET_BITS=64',
  '-DWHYWAIT_VERSION="@0@"'.format(meson.project_version()),
  '-DGLIB_VERSION_MIN_REQUIRED=GLIB_VERSION_2_72', '-DGLIB_VERSION_MAX_ALLOWED=GLIB_VERSION_2_72',
  cc.get_supported_arguments('-Wshadow', '-Wmissing-prototypes', '-Wvla',
    '-Wno-missing-field-initializers'),
  language: 'c')
if get_option('b_sanitize') != 'none'
  add_project_arguments('-DWHYWAIT_SANITIZED', language: 'c')
endif
if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

includes = include_directories('src')
libraries = [cc.find_library('m'), cc.find_library('iberty'), dependency('threads')]
foreach name : ['glib-2.0', 'jansson', 'libarchive', 'libzstd', 'zlib', 'libdw', 'libelf',
                'libmicrohttpd']
  libraries += dependency(name, include_type: 'system')
endforeach

sources = []
foreach folder : ['base', 'event', 'symbols', 'formats', 'record', 'model', 'graph', 'query', 'present',
                  'export', 'serve', 'tlb', 'cli']
  subdir('src' / folder)
endforeach
subdir('viewer')

core = static_library('whywait', sources, include_directories: includes, dependencies: libraries)
whywait = declare_dependency(link_with: core, include_directories: includes, dependencies: libraries)
program = executable('whywait', 'src/cli/main.c', dependencies: whywait, install: true)

subdir('dist')
subdir('tests')
