nodes:
  - {node_name_prefix: cpu, replicas: 12, cpu: AMD EPYC 9654, cpu_cores: 192, memory_gib: 768}
  - node_name_prefix: gpu
    replicas: 8
    cpu: Xeon Gold 6530
    cpu_cores: 64
    memory_gib: 1024
    product: NVIDIA H100 SXM
    gpu_count: 4
