nodes:
  - &a {node_name_prefix: web, replicas: 2, vendor: AMD, cpu: AMD EPYC 9654, cpu_cores: 96, memory_gib: 512}
  - {<<: *a, node_name: g, replicas: 1, product: NVIDIA L40S, gpu_count: 4, gpu_min_cap_watts: 200, gpu_max_cap_watts: 350, labels: {a: b}}
