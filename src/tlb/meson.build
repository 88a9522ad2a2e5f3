sources += files(
  'tlb_report.c',
  'tlb_stats.c',
)
