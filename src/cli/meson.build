sources += files(
  'command.c', 'diff.c', 'export.c', 'flame.c', 'info.c', 'load.c', 'progress.c', 'record.c',
  'record_options.c', 'report.c', 'run.c', 'threads.c', 'timeline.c', 'tlb.c', 'vcpu.c', 'view.c',
)
