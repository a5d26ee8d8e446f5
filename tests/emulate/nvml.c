/* Holds the library against NVIDIA's header, on an idle node of nvidia-h100-nvl-8gpu whose GPU 6 is
 * locked and whose GPU 7 is lost. The arguments are the functions that the header declares. */

#define _GNU_SOURCE
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <dlfcn.h>
#include <nvml.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

static _Atomic int failures;

static void equal(int line, const char *what, long long found, long long expected) {
  if (found != expected) {
    printf("nvml.c:%d: %s is %lld, expected %lld\n", line, what, found, expected);
    failures++;
  }
}

#define IS(found, expected) equal(__LINE__, #found, (found), (expected))
#define HOLDS(condition) IS(!!(condition), 1)
#define OK(call) IS(call, NVML_SUCCESS)
#define FAILS(call, error) IS(call, NVML_ERROR_##error)
/* The call succeeds, and leaves this in `value`. */
#define GIVES(call, value, expected) (OK(call), IS(value, expected))

static void discovery(nvmlDevice_t gpu) {
  char text[NVML_DEVICE_UUID_V2_BUFFER_SIZE];
  unsigned n, pending;
  int major, minor;
  nvmlDevice_t other;
  nvmlBrandType_t brand;

  GIVES(nvmlSystemGetDriverVersion(text, sizeof text), strcmp(text, "590.48.01"), 0);
  GIVES(nvmlSystemGetNVMLVersion(text, sizeof text), strcmp(text, "13.590.48.01"), 0);
  GIVES(nvmlSystemGetCudaDriverVersion_v2(&major), NVML_CUDA_DRIVER_VERSION_MINOR(major), 1);
  GIVES(nvmlDeviceGetCount_v2(&n), n, 8);
  GIVES(nvmlDeviceGetIndex(gpu, &n), n, 2);
  GIVES(nvmlDeviceGetMinorNumber(gpu, &n), n, 2);
  GIVES(nvmlDeviceGetName(gpu, text, 16), strcmp(text, "NVIDIA H100 NVL"), 0);
  FAILS(nvmlDeviceGetName(gpu, text, 15), INSUFFICIENT_SIZE);
  OK(nvmlDeviceGetUUID(gpu, text, sizeof text));
  GIVES(nvmlDeviceGetHandleByUUID(text, &other), other == gpu, 1);
  FAILS(nvmlDeviceGetHandleByUUID("GPU-0", &other), NOT_FOUND);
  GIVES(nvmlDeviceGetArchitecture(gpu, &n), n, NVML_DEVICE_ARCH_HOPPER);
  GIVES(nvmlDeviceGetBrand(gpu, &brand), brand, NVML_BRAND_NVIDIA);
  GIVES(nvmlDeviceGetCudaComputeCapability(gpu, &major, &minor), major * 10 + minor, 90);
  GIVES(nvmlDeviceGetMigMode(gpu, &n, &pending), n, NVML_DEVICE_MIG_DISABLE);

  nvmlPciInfo_t pci[2];
  memset(pci, 0xff, sizeof pci);
  GIVES(nvmlDeviceGetPciInfo_v2(gpu, pci), strcmp(pci->busIdLegacy, "0000:12:00.0"), 0);
  IS((unsigned char)pci->busId[0], 0xff);
  GIVES(nvmlDeviceGetPciInfo_v3(gpu, pci), strcmp(pci->busId, "00000000:12:00.0"), 0);
  IS(pci->bus, 0x12);
  IS(pci->pciDeviceId, 0x232110de);
  IS((unsigned char)pci[1].busIdLegacy[0], 0xff);
  GIVES(nvmlDeviceGetHandleByPciBusId_v2(pci->busIdLegacy, &other), other == gpu, 1);
}

static void power(nvmlDevice_t gpu) {
  unsigned n, max;
  unsigned long long energy;
  nvmlEnableState_t mode;

  GIVES(nvmlDeviceGetPowerUsage(gpu, &n), n, 58600);
  GIVES(nvmlDeviceGetTotalEnergyConsumption(gpu, &energy), energy > 0, 1);
  GIVES(nvmlDeviceGetPowerManagementDefaultLimit(gpu, &n), n, 310000);
  GIVES(nvmlDeviceGetPowerManagementLimitConstraints(gpu, &n, &max), n, 200000);
  IS(max, 400000);
  OK(nvmlDeviceSetPowerManagementLimit(gpu, 250000));
  FAILS(nvmlDeviceSetPowerManagementLimit(gpu, max + 1), INVALID_ARGUMENT);
  GIVES(nvmlDeviceGetPowerManagementLimit(gpu, &n), n, 250000);

  nvmlPowerValue_v2_t limit = {nvmlPowerValue_v2, NVML_POWER_SCOPE_GPU, 260000};
  OK(nvmlDeviceSetPowerManagementLimit_v2(gpu, &limit));
  GIVES(nvmlDeviceGetEnforcedPowerLimit(gpu, &n), n, 260000);
  limit.powerScope = NVML_POWER_SCOPE_MODULE;
  FAILS(nvmlDeviceSetPowerManagementLimit_v2(gpu, &limit), NOT_SUPPORTED);
  limit.version = 2;
  FAILS(nvmlDeviceSetPowerManagementLimit_v2(gpu, &limit), ARGUMENT_VERSION_MISMATCH);

  nvmlFieldValue_t fields[] = {
      {.fieldId = NVML_FI_DEV_POWER_INSTANT},       {.fieldId = NVML_FI_DEV_POWER_AVERAGE},
      {.fieldId = NVML_FI_DEV_POWER_CURRENT_LIMIT}, {.fieldId = NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION},
      {.fieldId = NVML_FI_DEV_ECC_CURRENT}};
  OK(nvmlDeviceGetFieldValues(gpu, 5, fields));
  for (int i = 0; i < 3; i++) {
    GIVES(fields[i].nvmlReturn, fields[i].valueType, NVML_VALUE_TYPE_UNSIGNED_INT);
    IS(fields[i].value.uiVal, i < 2 ? 58600 : 260000);
  }
  GIVES(fields[3].nvmlReturn, fields[3].valueType, NVML_VALUE_TYPE_UNSIGNED_LONG_LONG);
  HOLDS(fields[3].value.ullVal >= energy && fields[3].timestamp > 0);
  FAILS(fields[4].nvmlReturn, NOT_SUPPORTED);

  OK(nvmlDeviceSetPersistenceMode(gpu, NVML_FEATURE_ENABLED));
  GIVES(nvmlDeviceGetPersistenceMode(gpu, &mode), mode, NVML_FEATURE_ENABLED);
}

static void clocks(nvmlDevice_t gpu) {
  unsigned n = 0, mhz[128];
  unsigned long long reasons;
  nvmlPstates_t state;

  FAILS(nvmlDeviceGetSupportedGraphicsClocks(gpu, 2619, &n, NULL), INSUFFICIENT_SIZE);
  IS(n, 97);
  GIVES(nvmlDeviceGetSupportedGraphicsClocks(gpu, 2619, &n, mhz), mhz[96], 345);
  FAILS(nvmlDeviceGetSupportedGraphicsClocks(gpu, 1, &n, mhz), NOT_FOUND);
  GIVES(nvmlDeviceGetSupportedMemoryClocks(gpu, &n, mhz), mhz[n - 1], 2619);
  GIVES(nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_SM, &n), n, 345);
  GIVES(nvmlDeviceGetClock(gpu, NVML_CLOCK_MEM, NVML_CLOCK_ID_CURRENT, &n), n, 2619);
  GIVES(nvmlDeviceGetMaxClockInfo(gpu, NVML_CLOCK_GRAPHICS, &n), n, 1785);
  FAILS(nvmlDeviceGetClockInfo(gpu, NVML_CLOCK_COUNT, &n), INVALID_ARGUMENT);
  GIVES(nvmlDeviceGetPerformanceState(gpu, &state), state, NVML_PSTATE_0);
  GIVES(nvmlDeviceGetCurrentClocksEventReasons(gpu, &reasons), reasons, nvmlClocksEventReasonGpuIdle);

  OK(nvmlDeviceSetGpuLockedClocks(gpu, NVML_CLOCK_LIMIT_ID_UNLIMITED, NVML_CLOCK_LIMIT_ID_UNLIMITED));
  FAILS(nvmlDeviceSetGpuLockedClocks(gpu, 900, NVML_CLOCK_LIMIT_ID_TDP), INVALID_ARGUMENT);
  FAILS(nvmlDeviceSetGpuLockedClocks(gpu, 900, 600), INVALID_ARGUMENT);
  FAILS(nvmlDeviceSetMemoryLockedClocks(gpu, 2619, 2619), NOT_SUPPORTED);
  OK(nvmlDeviceResetGpuLockedClocks(gpu));
  OK(nvmlDeviceSetGpuLockedClocks(gpu, 600, 900));
}

static void sensors(nvmlDevice_t gpu) {
  unsigned n, slowdown, shutdown;
  nvmlUtilization_t busy;
  nvmlMemory_t memory;
  nvmlMemory_v2_t newer = {.version = nvmlMemory_v2};
  nvmlTemperature_t reading = {.version = nvmlTemperature_v1, .sensorType = NVML_TEMPERATURE_GPU};

  GIVES(nvmlDeviceGetUtilizationRates(gpu, &busy), busy.gpu + busy.memory, 0);
  GIVES(nvmlDeviceGetMemoryInfo(gpu, &memory), memory.total, 95830LL << 20);
  HOLDS(memory.free > memory.used && memory.free + memory.used == memory.total);
  GIVES(nvmlDeviceGetMemoryInfo_v2(gpu, &newer), newer.free, memory.free);
  OK(nvmlDeviceGetTemperatureThreshold(gpu, NVML_TEMPERATURE_THRESHOLD_SLOWDOWN, &slowdown));
  OK(nvmlDeviceGetTemperatureThreshold(gpu, NVML_TEMPERATURE_THRESHOLD_SHUTDOWN, &shutdown));
  GIVES(nvmlDeviceGetTemperature(gpu, NVML_TEMPERATURE_GPU, &n), 0 < n && n < slowdown, 1);
  GIVES(nvmlDeviceGetTemperatureV(gpu, &reading), reading.temperature > 0, 1);
  HOLDS(slowdown < shutdown);
  GIVES(nvmlDeviceGetComputeRunningProcesses_v3(gpu, &n, NULL), n, 0);
}

static void mistakes(nvmlDevice_t gpu) {
  unsigned n;
  nvmlDevice_t other;

  FAILS(nvmlDeviceGetPowerUsage(gpu, NULL), INVALID_ARGUMENT);
  FAILS(nvmlDeviceGetName(gpu, NULL, 64), INVALID_ARGUMENT);
  FAILS(nvmlDeviceGetMemoryInfo_v2(gpu, NULL), INVALID_ARGUMENT);
  FAILS(nvmlDeviceGetFieldValues(gpu, 1, NULL), INVALID_ARGUMENT);
  FAILS(nvmlDeviceGetHandleByUUID(NULL, &other), INVALID_ARGUMENT);
  FAILS(nvmlDeviceGetHandleByIndex_v2(8, &other), INVALID_ARGUMENT);
  memset(&other, 0, sizeof other);
  FAILS(nvmlDeviceGetPowerUsage(other, &n), INVALID_ARGUMENT);
  memset(&other, 0x5a, sizeof other);
  FAILS(nvmlDeviceGetPowerUsage(other, &n), INVALID_ARGUMENT);
  FAILS(nvmlDeviceGetFanSpeed(gpu, &n), NOT_SUPPORTED);

  OK(nvmlDeviceGetHandleByIndex_v2(6, &other));
  FAILS(nvmlDeviceSetPowerManagementLimit(other, 300000), NO_PERMISSION);
  FAILS(nvmlDeviceGetHandleByIndex_v2(7, &other), GPU_IS_LOST);
  IS(strcmp(nvmlErrorString(NVML_ERROR_GPU_IS_LOST), "GPU is lost"), 0);
  IS(strcmp(nvmlErrorString(NVML_ERROR_UNKNOWN), "Unknown Error"), 0);
}

static void *come_and_go(void *unused) {
  for (unsigned round = 0; round < 100; round++) {
    unsigned n;
    nvmlDevice_t gpu;
    OK(nvmlInit_v2());
    OK(nvmlDeviceGetHandleByIndex_v2(0, &gpu));
    OK(nvmlDeviceSetPowerManagementLimit(gpu, 300000 + round));
    OK(nvmlDeviceGetPowerUsage(gpu, &n));
    OK(nvmlShutdown());
  }
  return unused;
}

int main(int count, char **names) {
  unsigned n;
  nvmlDevice_t gpu;
  pthread_t threads[4];

  for (int i = 1; i < count; i++) equal(__LINE__, names[i], !!dlsym(RTLD_DEFAULT, names[i]), 1);
  FAILS(nvmlDeviceGetCount_v2(&n), UNINITIALIZED);
  for (int i = 0; i < 4; i++) pthread_create(&threads[i], NULL, come_and_go, NULL);
  for (int i = 0; i < 4; i++) pthread_join(threads[i], NULL);
  FAILS(nvmlShutdown(), UNINITIALIZED);

  OK(nvmlInitWithFlags(NVML_INIT_FLAG_NO_ATTACH));
  OK(nvmlDeviceGetHandleByIndex_v2(2, &gpu));
  discovery(gpu);
  power(gpu);
  clocks(gpu);
  sensors(gpu);
  mistakes(gpu);
  OK(nvmlShutdown());
  FAILS(nvmlDeviceGetPowerUsage(gpu, &n), UNINITIALIZED);
  return failures > 0;
}
