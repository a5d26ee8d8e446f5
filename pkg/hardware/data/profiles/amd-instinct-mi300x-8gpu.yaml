schemaVersion: 1
name: amd-instinct-mi300x-8gpu
description: Eight Instinct MI300X on two EPYC 9654.
extends: [amd-epyc-2s-energy-only, parts/amd-gpu]

node:
  labels:
    gpu:
      src: corpus:joulie
      values:
        amd.com/gpu.cu-count: "304"
        amd.com/gpu.device-id: "74a1"
        amd.com/gpu.family: "AI"
        amd.com/gpu.product-name: "AMD_Instinct_MI300X_OAM"
        amd.com/gpu.simd-count: "1216"
        amd.com/gpu.vram: "192G"
        amd.com/gpu.driver-version: "6.16.13"
        beta.amd.com/gpu.cu-count: "304"
        beta.amd.com/gpu.cu-count.304: "8"
        beta.amd.com/gpu.device-id: "74a1"
        beta.amd.com/gpu.device-id.74a1: "8"
        beta.amd.com/gpu.family: "AI"
        beta.amd.com/gpu.family.AI: "8"
        beta.amd.com/gpu.product-name: "AMD_Instinct_MI300X_OAM"
        beta.amd.com/gpu.product-name.AMD_Instinct_MI300X_OAM: "8"
        beta.amd.com/gpu.simd-count: "1216"
        beta.amd.com/gpu.simd-count.1216: "8"
        beta.amd.com/gpu.vram: "192G"
        beta.amd.com/gpu.vram.192G: "8"

gpus:
  src: corpus:joulie
  count: 8
  product: AMD Instinct MI300X
  pci: {class: "0x120000", device: "0x74a1"}
  gfxVersion: gfx942
  vbiosVersion: {v: 113-M3000100-102, src: assumed:no reading}
  memoryMiB: 196608
  powerSensor: input
  limits:
    src: published:vendor
    minW: {v: 0, src: assumed:no minimum is published}
    defaultW: 750
    maxW: 750
  dpm:
    levels: {accept: [auto, manual, perf_determinism]}
    tables:
      sclk: {fine: true, minMHz: 500, maxMHz: 2100}
      mclk: [900, 1100, 1200, 1300]
      fclk: [1200, 1400, 1600, 1800]
      socclk: [600, 800, 1000, 1200]
    od: {enabled: true, writable: true}
    pmPolicy:
      src: assumed:the names that amdgpu has for this chip
      soc_pstate:
        policies: [soc_pstate_default, soc_pstate_0, soc_pstate_1, soc_pstate_2]
        default: soc_pstate_default
      xgmi_plpd: {policies: [plpd_disallow, plpd_default, plpd_optimized], default: plpd_default}
    autoHoldS: 1
  transfer: {peerLinkGBps: 64}

physics:
  gpu: {idleW: 120, src: assumed:no reading at idle}
