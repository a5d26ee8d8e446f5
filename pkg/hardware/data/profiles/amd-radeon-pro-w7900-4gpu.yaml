schemaVersion: 1
name: amd-radeon-pro-w7900-4gpu
description: Four Radeon Pro W7900 on two EPYC 9534.
extends: [amd-epyc-9534-2s-energy-only, parts/amd-gpu]

node:
  capacity: {memoryKi: 792215556, src: corpus:joulie}
  labels:
    gpu:
      src: corpus:joulie
      values:
        amd.com/gpu.cu-count: "96"
        amd.com/gpu.device-id: "7448"
        amd.com/gpu.family: "GC_11_0_0"
        amd.com/gpu.product-name: "AMD_Radeon_PRO_W7900"
        amd.com/gpu.simd-count: "192"
        amd.com/gpu.vram: "48G"
        amd.com/gpu.driver-version: "6.16.13"
        beta.amd.com/gpu.cu-count: "96"
        beta.amd.com/gpu.cu-count.96: "4"
        beta.amd.com/gpu.device-id: "7448"
        beta.amd.com/gpu.device-id.7448: "4"
        beta.amd.com/gpu.family: "GC_11_0_0"
        beta.amd.com/gpu.family.GC_11_0_0: "4"
        beta.amd.com/gpu.product-name: "AMD_Radeon_PRO_W7900"
        beta.amd.com/gpu.simd-count: "192"
        beta.amd.com/gpu.simd-count.192: "4"
        beta.amd.com/gpu.vram: "48G"
        beta.amd.com/gpu.vram.48G: "4"

gpus:
  src: corpus:joulie
  count: 4
  product: AMD Radeon Pro W7900
  pci: {class: "0x030000", device: "0x7448"}
  gfxVersion: gfx1100
  vbiosVersion: {v: 113-D7070100-138, src: assumed:no reading}
  memoryMiB: 49152
  powerSensor: average
  limits: {minW: 241, defaultW: 241, maxW: 241, src: measured:readings}
  dpm:
    levels:
      accept:
        [auto, low, high, manual, profile_standard, profile_min_sclk, profile_min_mclk,
         profile_peak, profile_exit]
    tables:
      src: measured:readings
      sclk: {fine: true, minMHz: 500, maxMHz: 3000}
      mclk: [96, 456, 772, 1124]
      fclk: [601, 1000, 1200, 1801, 2301]
      socclk: [500, 600, 750, 1200]
      pcie:
        src: assumed:the slowest and the fastest link of PCIe 4
        v: ["2.5GT/s, x1 78Mhz", "16.0GT/s, x16 623Mhz"]
    pstate:
      standard:
        src: assumed:the middle of each table
        sclkMHz: {v: 975, src: measured:readings}
        mclkMHz: 772
        fclkMHz: 1200
        socclkMHz: 750
      peak: {sclkMHz: 1779, src: measured:readings}
    powerProfiles:
      src: assumed:the names that amdgpu has for this chip
      modes: [BOOTUP_DEFAULT, 3D_FULL_SCREEN, POWER_SAVING, VIDEO, VR, COMPUTE, CUSTOM]
      default: BOOTUP_DEFAULT
    autoHoldS: 10
  transfer: {peerLinkGBps: 28}

physics:
  gpu: {idleW: 10.8, src: measured:readings}
