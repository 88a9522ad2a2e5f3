sources += files(
  'interval_csv.c',
  'perfetto.c',
  'perfetto_bundle.c',
  'perfetto_packet.c',
  'perfetto_sched.c',
  'perfetto_tracks.c',
  'pprof.c',
)
