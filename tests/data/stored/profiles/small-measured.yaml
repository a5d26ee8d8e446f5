schemaVersion: 1
name: "small-measured"
extends: "small"
sources:
  sweep: {kind: measured, ref: "the sweep calibration.jsonl of node cpu-0"}
physics:
  cpu:
    idlePkgW: {v: 27.0, src: "measured:sweep#cpu-idle"}
    maxPkgW: {v: 164.98, src: "measured:sweep#cpu-ols"}
    alphaUtil: {v: 1.151, src: "measured:sweep#cpu-ols"}
    betaFreq: {v: 1.428, src: "measured:sweep#cpu-ols"}
    model: "analytic"
  dram:
    wattsPerSocket: {v: 13.5, src: "measured:sweep#dram-mean"}
