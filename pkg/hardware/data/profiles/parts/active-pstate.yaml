schemaVersion: 1
name: parts/active-pstate
description: What a cpufreq driver offers that leaves the clock to the processor.

cpufreq:
  src: corpus:joulie
  driverMode: active
  availableGovernors: [performance, powersave]
  epp:
    available: [default, performance, balance_performance, balance_power, power]
    default: balance_performance
