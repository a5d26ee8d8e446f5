# How long should an idle node stay on? See docs/guides/shutdown-study.md.
base:
  traces: KTH-SP2-1996-2.1-cln.swf.gz
  price: 0.25
grid:
  policy:
    always on: {}
    after 2 h: {shutdown-after: 2h}
    after 30 min: {shutdown-after: 30m}
    after 5 min: {shutdown-after: 5m}
    at once: {shutdown-after: 0}
    after 5 min, 8 warm: {shutdown-after: 5m, keep-warm: 8}
