description: No real server, but every section of the format.
sources:
  sheet: {kind: published, ref: a data sheet, note: made up}
src: published:sheet#page 2
node:
  nfd: present
  labels:
    base: {src: assumed:usual, values: {kubernetes.io/arch: amd64}}
  taints: [{key: test, value: only, effect: NoExecute}]
  capacity: {cpu: 32, memoryKi: 1000000}
  reserved: {cpu: 500m, memory: 100Mi}
  extendedResources: {example.com/dongle: 2}
pci: [{class: 0x030000, vendor: 0x1a03, device: "0x2000", drm: true}]
cpu:
  {vendorID: GenuineIntel, modelName: Test, family: 6, model: 1, stepping: 0, sockets: 2,
   diesPerPackage: 1, coresPerSocket: 8, threadsPerCore: 2, numbering: interleaved,
   oneSocketPerVCPU: false, hypervisor: "", cpuMHz: 2000, flags: [hwp], cpuinfoVerbatim: ""}
powercap:
  controlTypes:
    - name: intel-rapl
      zones:
        - repeat: per-package
          nameFormat: package-%d
          enabled: {v: true, src: assumed:usual}
          energyUnitNJ: 61035
          powerUnitUW: 125000
          limitBits: 15
          maxEnergyRangeUJ: 262143328850
          extraFiles: {uevent: ""}
          constraints:
            - {name: long_term, powerLimitUW: 120000000, maxPowerUW: 150000000, rejectWrites: locked}
            - {name: short_term, powerLimitUW: 180000000, timeWindowUS: 976, rejectWrites: ""}
          children:
            - nameFormat: dram
              constraints: [{name: long_term, powerLimitUW: 0, maxPowerUW: 47250000}]
        - {repeat: once, nameFormat: psys, constraints: [{name: long_term, powerLimitUW: 1000000}]}
    - name: intel-rapl-mmio
      zones:
        - repeat: per-package
          nameFormat: package-%d
          constraints: [{name: long_term, powerLimitUW: 140000000}]
cpufreq:
  {driver: intel_pstate, driverMode: active, governor: powersave,
   availableGovernors: {v: [performance, powersave], src: assumed:usual}, policyGrouping: per-core,
   cpuinfoMinKHz: 800000, cpuinfoMaxKHz: 3000000, baseKHz: 2000000, availableKHz: [2000000],
   boost: true, policyBoost: 0, boostScope: no-turbo, hwp: true, minimal: false,
   epp: {available: [power], default: power}, tunables: {schedutil: {rate_limit_us: 500}},
   uncore: {layout: per-die, clustersPerDie: 1, initialMinKHz: 800000, initialMaxKHz: 2200000,
     elc: true}}
hsmp: {layout: platform, capMaxUW: 400000000, capDefaultUW: 400000000}
gpus:
  {vendor: intel, count: 2, product: Test GPU, pci: {class: "0380"}, exposure: whole,
   limits: {minW: 50, maxW: 300, defaultW: 250}, labeller: listed, migProfile: 1g.5gb,
   migDevicesPerGPU: 7, timesliceReplicas: 2, architecture: test, computeCapability: 1.0,
   memoryMiB: 1024, migCapable: false, fieldSupport: {power.draw: "[N/A]"}, powerSensor: both,
   ppt1: present, vbiosVersion: "1", gfxVersion: gfx1, secondaryDies: 0,
   tools: [{name: smi, variant: "7.2", requires: [{paths: [/bin/sh], exit: 127, stderr: none}]}],
   intel: {driver: xe, powerUnitShift: 3, maxIntervalMS: 1000},
   clocks: {sm: {minMHz: 300, maxMHz: 1500, idleMHz: 300, sustainedMaxMHz: 1400},
     mem: {minMHz: 400, maxMHz: 900, idleMHz: 400, runtimeLock: true}, idlePState: P8,
     supported: {smMHz: [300, 1500], memMHz: [400, 900], smMaxByMem: {400: 600}},
     lockFloorAtIdle: true, locksResetOnDeinit: true},
   dpm: {levels: {accept: [auto], reject: {low: EINVAL}}, default: auto,
     tables: {sclk: {fine: true, minMHz: 300, maxMHz: 1500}, mclk: [400], fclk: [400],
       socclk: [400], pcie: ["16.0GT/s, x16"]},
     pstate: {standard: {sclkMHz: 900}, peak: {sclkMHz: 1500, mclkMHz: 900}},
     od: {enabled: true, writable: false}, powerProfiles: {modes: [COMPUTE], default: 0},
     pmPolicy: {soc_pstate: {policies: [a, b], default: 0}}, autoHoldS: 1,
     unprivilegedSetIsNoop: true},
   transfer: {peerLinkGBps: 32,
     receiverGate: {enabled: true, slowFraction: 0.1, midFraction: 0.5, midPairFraction: 0.7}}}
physics:
  cpu:
    {model: analytic, idlePkgW: 20, maxPkgW: 150, alphaUtil: 1, betaFreq: 2, knee: 0.5,
     freqRampMS: 0, coreFraction: 0.7, idleGovernorDeltaW: 1, eppGain: 1, eppCeilingDrop: 0.2}
  dram: {wattsPerSocket: 6}
  platform: {otherW: 10}
  rapl: {settleTau: 2s, floorW: 0}
  hsmp: {settleTauMS: 1000}
  gpu:
    {idleW: 20, naturalMaxW: 300, computeGamma: 1, memoryEpsilon: 0, memoryGamma: 1,
     capSettleTauMS: 0, telemetryWindowMS: 100, clockBeta: 1.5, memoryKneeFrac: 0.65,
     memoryKneeGamma: 1, dataPathHoldW: 0, gatingOffIdleW: 0, dataPathGamma: 0.3}
