sources += files(
  'exports.c',
  'go_table.c',
  'hotspot.c',
  'hotspot_code.c',
  'hotspot_layout.c',
  'hotspot_methods.c',
  'python.c',
  'python_layout.c',
  'python_lines.c',
  'runtimes.c',
  'target.c',
)
