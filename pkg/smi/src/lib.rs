//! nvidia-smi, rocm-smi and amd-smi for an emulated node.
