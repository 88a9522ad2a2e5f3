sources += files(
  'interrupt_frames.c',
  'quality.c',
  'own_frame.c',
  'privacy.c',
  'resource.c',
  'stack.c',
  'task_state.c',
  'trace.c',
)
