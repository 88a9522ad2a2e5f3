sources += files(
  'quality.c',
  'own_frame.c',
  'stack.c',
  'task_state.c',
  'trace.c',
)
