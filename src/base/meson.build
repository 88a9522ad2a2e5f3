sources += files(
  'histogram.c',
  'intern.c',
  'near.c',
  'output.c',
  'privilege.c',
  'record_set.c',
  'units.c',
)
