/* Stands in for libcuda: a device of 1 GiB that keeps the driver's books. It holds no data and runs no kernel. */
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, LAUNCH_FAILED = 719, SIZE_BITS = 32 };
static const size_t CAPACITY = 1 << 30;

_Atomic size_t mock_allocated, mock_stack_limit = 1024;
atomic_int mock_launches, mock_launch_fails, mock_retains;
/* Called in each launch. */
void (*mock_on_launch)(void);
_Thread_local int mock_depth;

static char primary;
static _Thread_local void *stack[8];
static _Atomic uint64_t allocations;

#define IN_CONTEXT(statement) { if (!mock_depth || stack[mock_depth - 1] != &primary) return INVALID_CONTEXT; statement; return SUCCESS; }

int cuInit() { return SUCCESS; }
int cuGetErrorString(int error, const char **text) { *text = error ? "a mock error" : "no error"; return SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return SUCCESS; }
int cuDeviceGetName(char *name, int length) { snprintf(name, length, "mock"); return SUCCESS; }
int cuDeviceGetAttribute(int *value) { *value = 64; return SUCCESS; }
int cuDeviceTotalMem_v2(size_t *bytes) { *bytes = CAPACITY; return SUCCESS; }
int cuDevicePrimaryCtxRetain(void **context) { *context = &primary; mock_retains++; return SUCCESS; }
int cuDevicePrimaryCtxRelease_v2() { mock_retains--; return SUCCESS; }

int cuCtxPushCurrent_v2(void *context) { stack[mock_depth++] = context; return SUCCESS; }
int cuCtxGetCurrent(void **context) { *context = mock_depth ? stack[mock_depth - 1] : NULL; return SUCCESS; }
int cuCtxPopCurrent_v2(void **context) {
    if (!mock_depth) return INVALID_CONTEXT;
    *context = stack[--mock_depth];
    return SUCCESS;
}
int cuCtxSetCurrent(void *context) {
    mock_depth -= mock_depth > 0;
    return context ? cuCtxPushCurrent_v2(context) : SUCCESS;
}

int cuCtxSynchronize() IN_CONTEXT()
int cuCtxGetLimit(size_t *bytes) IN_CONTEXT(*bytes = mock_stack_limit)
int cuCtxSetLimit(int limit, size_t bytes) IN_CONTEXT(if (limit == 0) mock_stack_limit = bytes)
int cuModuleLoadDataEx(void **module) IN_CONTEXT(*module = &primary)
int cuModuleUnload() IN_CONTEXT()
int cuModuleGetFunction(void **function) IN_CONTEXT(*function = &primary)
int cuMemsetD8_v2() IN_CONTEXT()
int cuMemsetD32_v2() IN_CONTEXT()
int cuMemcpyHtoD_v2() IN_CONTEXT()
int cuMemcpyDtoD_v2() IN_CONTEXT()
int cuMemcpyDtoH_v2(void *to, uint64_t from, size_t bytes) IN_CONTEXT(if (from) memset(to, 0, bytes))

/* An address holds the size of its block. */
int cuMemAlloc_v2(uint64_t *address, size_t bytes) IN_CONTEXT(
    if (mock_allocated + bytes > CAPACITY) return OUT_OF_MEMORY;
    mock_allocated += bytes;
    *address = (++allocations << SIZE_BITS | bytes) << 8
)
int cuMemFree_v2(uint64_t address) IN_CONTEXT(mock_allocated -= (uint32_t)(address >> 8))

int cuLaunchKernel() IN_CONTEXT(
    if (mock_launch_fails) return LAUNCH_FAILED;
    mock_launches++;
    if (mock_on_launch) mock_on_launch()
)
