sources += files(
  'stack.c',
  'task_state.c',
  'trace.c',
)
