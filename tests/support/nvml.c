/* Stands in for NVIDIA's management library: two H100s, the first nearly full, and a third GPU that
 * has fallen off the bus. */
#include <stdint.h>
#include <stdio.h>

int nvmlInit_v2(void) {
  return 0;
}
int nvmlShutdown(void) {
  return 0;
}

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 3;
  return 0;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, uintptr_t* device) {
  *device = index + 1;
  return index == 2 ? 15 : 0;
}

int nvmlDeviceGetUUID(uintptr_t device, char* text, unsigned size) {
  snprintf(text, size, "GPU-0000000%u-1111-2222-3333-444444444444", (unsigned)device);
  return 0;
}

int nvmlDeviceGetName(uintptr_t device, char* text, unsigned size) {
  snprintf(text, size, "NVIDIA H100 number %u", (unsigned)device);
  return 0;
}

int nvmlDeviceGetCudaComputeCapability(uintptr_t device, int* major, int* minor) {
  *major = 9;
  *minor = 0;
  return device == 0 ? 2 : 0;
}

int nvmlDeviceGetMemoryInfo(uintptr_t device, unsigned long long total_free_used[3]) {
  total_free_used[0] = 80ULL << 30;
  total_free_used[2] = (device == 1 ? 75ULL : 1ULL) << 30;
  total_free_used[1] = total_free_used[0] - total_free_used[2];
  return 0;
}

int nvmlDeviceGetPciInfo_v3(uintptr_t device, unsigned words[17]) {
  words[5] = 0x40 + (unsigned)device; /* The bus, after a name of 16 bytes and the domain. */
  return 0;
}
