/* A process that uses CUDA itself calls the library of device.apt, against mock_driver.c. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "device.h"

#define EXPECT(truth) do { if (!(truth)) { fprintf(stderr, "line %d: %s\n", __LINE__, device_last_error()); _exit(1); } } while (0)

extern _Atomic size_t mock_allocated, mock_copied, mock_stack_limit;
extern atomic_int mock_launches, mock_launch_fails;
extern void (*mock_on_launch)(void);
extern _Thread_local int mock_depth;
int cuCtxPushCurrent_v2(void *context), cuCtxGetCurrent(void **context);

enum { MIB = 1 << 20, THREADS = 4 };
static pthread_barrier_t all_launch;

static void wait_for_the_others(void) { pthread_barrier_wait(&all_launch); }

static int fill(int64_t mib) {
    int64_t last;
    return device_fill(mib * MIB / 8, &last);
}

static void *fill_without_a_context(void *unused) {
    EXPECT(fill(10) == APTC_OK && mock_depth == 0);
    return unused;
}

/* No kernel runs, so the cells come back as they went. They go round the ring of pinned memory several times. */
static void travel(void) {
    const int64_t count = 2 * MIB + 77;
    int64_t *cells = malloc(count * sizeof *cells);
    for (int64_t at = 0; at < count; at++) cells[at] = at;
    const size_t copied = mock_copied;
    EXPECT(device_twice(cells, &count) == APTC_OK && mock_copied - copied >= 2 * count * sizeof *cells);
    for (int64_t at = 0; at < count; at++) EXPECT(cells[at] == at);
    free(cells);
}

int main(void) {
    char own;
    void *current;
    cuCtxPushCurrent_v2(&own);
    mock_stack_limit = 400 << 10;
    for (int mib = 1; mib < 1024; mib *= 3) {
        const int launches = mock_launches;
        EXPECT(fill(mib) == APTC_OK && mock_launches > launches);
        EXPECT(cuCtxGetCurrent(&current) == 0 && current == &own && mock_depth == 1);
        EXPECT(mock_allocated <= 17 * MIB);
    }
    EXPECT(mock_stack_limit == 400 << 10);

    travel();

    EXPECT(fill(2000) == APTC_FAULT && strstr(device_last_error(), "out of device memory"));
    mock_launch_fails = 1;
    EXPECT(fill(100) == APTC_FAULT && mock_allocated <= 17 * MIB);
    mock_launch_fails = 0;
    EXPECT(cuCtxGetCurrent(&current) == 0 && current == &own && mock_depth == 1);

    pthread_t threads[THREADS];
    pthread_barrier_init(&all_launch, NULL, THREADS);
    mock_on_launch = wait_for_the_others;
    for (int at = 0; at < THREADS; at++) pthread_create(threads + at, NULL, fill_without_a_context, NULL);
    for (int at = 0; at < THREADS; at++) pthread_join(threads[at], NULL);
    EXPECT(mock_allocated <= 17 * MIB);

    int status;
    if (fork() == 0) {
        EXPECT(fill(1) == APTC_FAULT && strstr(device_last_error(), "child of a fork"));
        _exit(0);
    }
    EXPECT(wait(&status) > 0 && status == 0);
}
