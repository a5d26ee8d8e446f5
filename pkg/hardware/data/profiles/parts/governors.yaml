schemaVersion: 1
name: parts/governors
description: The kernel's own governors, for a cpufreq driver that has none.

cpufreq:
  src: corpus:joulie
  driverMode: passive
  availableGovernors: [conservative, ondemand, userspace, powersave, performance, schedutil]
  epp: null
  tunables:
    schedutil: {rate_limit_us: 1000}
    ondemand: {up_threshold: 95, sampling_rate: 2000}
    conservative: {freq_step: 5, up_threshold: 80, down_threshold: 20}
