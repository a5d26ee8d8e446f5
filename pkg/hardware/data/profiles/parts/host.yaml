schemaVersion: 1
name: parts/host
description: What all hosts share.

# These origins are as the Joulie project gives them. The documents themselves are unconfirmed.
sources:
  vendor: {kind: published, ref: the vendors' data sheets}
  specpower: {kind: published, ref: SPECpower_ssj2008 result 20221204-01203}
  readings: {kind: measured, ref: readings that the Joulie project took on real nodes}
  joulie: {kind: corpus, ref: the Joulie simulator's profiles, note: no further origin is known}

node:
  nfd: present
  labels:
    kubernetes:
      src: corpus:joulie
      values:
        kubernetes.io/arch: "amd64"
        kubernetes.io/os: "linux"

pci:
  - {class: "0x030000", vendor: "0x1a03", src: corpus:joulie}

cpu: {sockets: 2, threadsPerCore: 2, src: corpus:joulie}

physics:
  src: assumed:the same on every host
  cpu:
    model: analytic
    alphaUtil: 1.15
    betaFreq: 1.43
    knee: 0.7
    freqRampMS: 500
    idleGovernorDeltaW: 0
    eppGain: 1
    eppCeilingDrop: 0.2
  dram: {wattsPerSocket: 8}
  platform: {otherW: 0}
  rapl: {settleTau: timeWindow, floorW: 0}
