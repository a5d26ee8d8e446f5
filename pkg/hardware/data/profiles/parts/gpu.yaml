schemaVersion: 1
name: parts/gpu
description: What all GPUs share. Name it after the host.

gpus: {exposure: whole, labeller: listed}

# Without naturalMaxW, the heaviest load draws the highest limit.
physics:
  gpu:
    src: assumed:the same on every GPU
    computeGamma: 1
    memoryEpsilon: 0.2
    memoryGamma: 1.2
    capSettleTauMS: 150
    telemetryWindowMS: 1000
    clockBeta: 1.5
    memoryKneeFrac: 0.65
    memoryKneeGamma: 1
    dataPathGamma: 0.3
    dataPathHoldW: 10
    gatingOffIdleW: 0
