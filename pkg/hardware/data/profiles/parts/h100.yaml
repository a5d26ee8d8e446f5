schemaVersion: 1
name: parts/h100
description: What the H100 boards share.
extends: parts/nvidia-gpu

gpus:
  src: corpus:joulie
  architecture: hopper
  computeCapability: "9.0"
  migCapable: true
  limits: {minW: 200, src: published:vendor}
  clocks:
    sm: {minMHz: 345, idleMHz: 345}
    mem: {minMHz: 2619, maxMHz: 2619, runtimeLock: false}
    idlePState: P0

physics:
  gpu: {dataPathHoldW: 0, src: assumed:the memory clock never falls}
