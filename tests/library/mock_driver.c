/* Stands in for libcuda: a device of 1 GiB that keeps the driver's books, and runs no kernel. A stream does its copies
   as late as it may, so that a missing wait gives wrong data. */
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SUCCESS = 0, OUT_OF_MEMORY = 2, INVALID_CONTEXT = 201, LAUNCH_FAILED = 719, ALIGNMENT = 256 };
static const size_t CAPACITY = 1 << 30;

_Atomic size_t mock_allocated, mock_copied, mock_stack_limit = 1024;
atomic_int mock_launches, mock_launch_fails, mock_retains;
/* Called in each launch. */
void (*mock_on_launch)(void);
_Thread_local int mock_depth;

static char primary;
static _Thread_local void *stack[8];

#define IN_CONTEXT(statement) { if (!mock_depth || stack[mock_depth - 1] != &primary) return INVALID_CONTEXT; statement; return SUCCESS; }

int cuInit() { return SUCCESS; }
int cuGetErrorString(int error, const char **text) { *text = error ? "a mock error" : "no error"; return SUCCESS; }
int cuDeviceGetCount(int *count) { *count = 2; return SUCCESS; }
int cuDeviceGet(int *device, int ordinal) { *device = ordinal; return SUCCESS; }
int cuDeviceGetName(char *name, int length) { snprintf(name, length, "mock"); return SUCCESS; }
int cuDeviceGetAttribute(int *value) { *value = 64; return SUCCESS; }
int cuDeviceTotalMem_v2(size_t *bytes) { *bytes = CAPACITY; return SUCCESS; }
int cuDevicePrimaryCtxRetain(void **context, int device) {
    if (getenv("MOCK_NAMES_GPU")) fprintf(stderr, "GPU %d\n", device);
    *context = &primary;
    mock_retains++;
    return SUCCESS;
}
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

int cuCtxGetLimit(size_t *bytes) IN_CONTEXT(*bytes = mock_stack_limit)
int cuCtxSetLimit(int limit, size_t bytes) IN_CONTEXT(if (limit == 0) mock_stack_limit = bytes)
int cuModuleLoadDataEx(void **module) IN_CONTEXT(*module = &primary)
int cuModuleUnload() IN_CONTEXT()
int cuModuleGetFunction(void **function) IN_CONTEXT(*function = &primary)

/* An event is a place in a stream. Work is a wait for one, and then a copy or, without a source, a fill. */
typedef struct { struct Stream *stream; size_t place; } Event;
typedef struct { Event after; char *to; const char *from; size_t bytes; uint32_t word; } Work;
typedef struct Stream { Work *queue; size_t queued, done; } Stream;

/* Each thread of the test keeps to streams of its own. */
static _Thread_local Stream *streams[256];
static _Thread_local int stream_count;

static void reach(Event event) {
    while (event.stream && event.stream->done < event.place) {
        const Work work = event.stream->queue[event.stream->done++];
        reach(work.after);
        if (work.from) memmove(work.to, work.from, work.bytes);
        else for (size_t at = 0; at < work.bytes; at++) work.to[at] = (char)(work.word >> at % 4 * 8);
    }
}

static Event end_of(Stream *stream) { return (Event){stream, stream ? stream->queued : 0}; }
static void finish_all(void) { for (int at = 0; at < stream_count; at++) reach(end_of(streams[at])); }

static void queue(Stream *stream, Work work) {
    stream->queue = realloc(stream->queue, (stream->queued + 1) * sizeof work);
    stream->queue[stream->queued++] = work;
}

static void copy(char *to, const char *from, size_t bytes, Stream *stream) {
    mock_copied += bytes;
    queue(stream, (Work){.to = to, .from = from, .bytes = bytes});
}

static void fill(char *to, uint32_t word, size_t bytes, Stream *stream) {
    queue(stream, (Work){.to = to, .bytes = bytes, .word = word});
}

int cuStreamCreate(Stream **stream) IN_CONTEXT(*stream = streams[stream_count++] = calloc(1, sizeof **stream))
int cuStreamDestroy_v2(Stream *stream) IN_CONTEXT(reach(end_of(stream)))
int cuStreamSynchronize(Stream *stream) IN_CONTEXT(reach(end_of(stream)))
int cuStreamWaitEvent(Stream *stream, Event *event) IN_CONTEXT(queue(stream, (Work){.after = *event}))
int cuCtxSynchronize() IN_CONTEXT(finish_all())
int cuEventCreate(Event **event) IN_CONTEXT(*event = calloc(1, sizeof **event))
int cuEventDestroy_v2(Event *event) IN_CONTEXT(free(event))
int cuEventRecord(Event *event, Stream *stream) IN_CONTEXT(*event = end_of(stream))
int cuEventSynchronize(Event *event) IN_CONTEXT(reach(*event))

int cuMemsetD8Async(char *to, uint8_t byte, size_t count, Stream *on) IN_CONTEXT(fill(to, byte * 0x01010101u, count, on))
int cuMemsetD32Async(char *to, uint32_t word, size_t count, Stream *on) IN_CONTEXT(fill(to, word, 4 * count, on))
int cuMemcpyHtoDAsync_v2(char *to, char *from, size_t bytes, Stream *on) IN_CONTEXT(copy(to, from, bytes, on))
int cuMemcpyDtoHAsync_v2(char *to, char *from, size_t bytes, Stream *on) IN_CONTEXT(copy(to, from, bytes, on))
int cuMemcpyDtoDAsync_v2(char *to, char *from, size_t bytes, Stream *on) IN_CONTEXT(copy(to, from, bytes, on))

int cuMemHostAlloc(void **address, size_t bytes) IN_CONTEXT(*address = malloc(bytes))
int cuMemFreeHost(void *address) IN_CONTEXT(finish_all(); free(address))

/* Before each block stand its size and where its storage starts. */
int cuMemAlloc_v2(uintptr_t **address, size_t bytes) IN_CONTEXT(
    if (mock_allocated + bytes > CAPACITY) return OUT_OF_MEMORY;
    mock_allocated += bytes;
    const uintptr_t storage = (uintptr_t)calloc(bytes + 2 * ALIGNMENT, 1);
    *address = (uintptr_t *)((storage / ALIGNMENT + 2) * ALIGNMENT);
    (*address)[-1] = bytes;
    (*address)[-2] = storage
)
int cuMemFree_v2(uintptr_t *address) IN_CONTEXT(finish_all(); mock_allocated -= address[-1]; free((void *)address[-2]))

int cuLaunchKernel() IN_CONTEXT(
    if (mock_launch_fails) return LAUNCH_FAILED;
    mock_launches++;
    if (mock_on_launch) mock_on_launch()
)
