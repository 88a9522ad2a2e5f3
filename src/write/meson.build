sources += files(
  'comparison.c', 'csv.c', 'escape.c', 'info.c', 'json.c', 'pprof.c', 'report_json.c',
  'report_text.c', 'report_words.c', 'table.c', 'threads.c', 'tlb_report.c', 'vcpu_metrics.c',
  'export/interval_csv.c', 'export/perfetto.c', 'export/perfetto_bundle.c',
  'export/perfetto_packet.c', 'export/perfetto_sched.c',
  'flame/folded.c', 'flame/graph_data.c', 'flame/palette.c', 'flame/svg.c',
  'timeline/chart.c', 'timeline/chart_boxes.c', 'timeline/chunks.c', 'timeline/columns.c',
  'timeline/manifest.c', 'timeline/page.c', 'timeline/server.c',
)
