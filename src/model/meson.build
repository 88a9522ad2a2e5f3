sources += files(
  'apply.c',
  'history.c',
  'identity.c',
  'ledger.c',
  'machine.c',
  'markers.c',
  'model.c',
  'stack_clues.c',
  'task_table.c',
  'thread.c',
  'waker.c',
)
