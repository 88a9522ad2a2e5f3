sources += files(
  'quality.c',
  'stack.c',
  'task_state.c',
  'trace.c',
)
