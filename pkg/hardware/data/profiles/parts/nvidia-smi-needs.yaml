schemaVersion: 1
name: parts/nvidia-smi-needs
description: An nvidia-smi that fails, as the real one does, in an image without glibc or NVML.

gpus:
  src: corpus:joulie
  tools:
    - name: nvidia-smi
      requires:
        - paths: [/lib64/ld-linux-x86-64.so.2]
          exit: 127
          stderr: "nvidia-smi: No such file or directory"
        - paths:
            - /lib/x86_64-linux-gnu/libpthread.so.0
            - /usr/lib/x86_64-linux-gnu/libpthread.so.0
            - /lib64/libpthread.so.0
            - /usr/lib64/libpthread.so.0
          exit: 127
          stderr: >-
            nvidia-smi: error while loading shared libraries: libpthread.so.0:
            cannot open shared object file: No such file or directory
        - paths:
            - /lib/x86_64-linux-gnu/libm.so.6
            - /usr/lib/x86_64-linux-gnu/libm.so.6
            - /lib64/libm.so.6
            - /usr/lib64/libm.so.6
          exit: 127
          stderr: >-
            nvidia-smi: error while loading shared libraries: libm.so.6:
            cannot open shared object file: No such file or directory
        - paths:
            - /lib/x86_64-linux-gnu/libdl.so.2
            - /usr/lib/x86_64-linux-gnu/libdl.so.2
            - /lib64/libdl.so.2
            - /usr/lib64/libdl.so.2
          exit: 127
          stderr: >-
            nvidia-smi: error while loading shared libraries: libdl.so.2:
            cannot open shared object file: No such file or directory
        - paths:
            - /lib/x86_64-linux-gnu/librt.so.1
            - /usr/lib/x86_64-linux-gnu/librt.so.1
            - /lib64/librt.so.1
            - /usr/lib64/librt.so.1
          exit: 127
          stderr: >-
            nvidia-smi: error while loading shared libraries: librt.so.1:
            cannot open shared object file: No such file or directory
        - paths:
            - /lib/x86_64-linux-gnu/libc.so.6
            - /usr/lib/x86_64-linux-gnu/libc.so.6
            - /lib64/libc.so.6
            - /usr/lib64/libc.so.6
          exit: 127
          stderr: >-
            nvidia-smi: error while loading shared libraries: libc.so.6:
            cannot open shared object file: No such file or directory
        - paths:
            - /lib/x86_64-linux-gnu/libnvidia-ml.so.1
            - /usr/lib/x86_64-linux-gnu/libnvidia-ml.so.1
            - /lib64/libnvidia-ml.so.1
            - /usr/lib64/libnvidia-ml.so.1
          exit: 12
          stderr: >-
            NVIDIA-SMI couldn't find libnvidia-ml.so library in your system. Please make sure that
            the NVIDIA Display Driver is properly installed and present in your system.
