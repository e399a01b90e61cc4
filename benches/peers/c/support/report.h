// The clock, and the report of programs/support/report.apt. The harness defines REPEATS and the sizes.
#pragma once

#include <math.h>
#include <stdio.h>
#include <time.h>

#include "arrays.h"
#include "inputs.h"

static inline long now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec * 1000000000L + time.tv_nsec;
}

static inline void print_run(long nanoseconds, double checksum, double norm) {
    printf("nanoseconds %ld checksum %.17g norm %.17g\n", nanoseconds, checksum, norm);
}

static inline void report_scalar(long nanoseconds, double result) {
    print_run(nanoseconds, result, fabs(result));
}

#define DEFINE_REPORT(type)                                                                 \
    static inline void report_##type##s(long nanoseconds, const type *result, long count) { \
        double checksum = 0, squares = 0;                                                   \
        _Pragma("omp parallel for simd reduction(+ : checksum, squares)")                   \
        for (long i = 0; i < count; i++) {                                                  \
            double value = result[i];                                                       \
            checksum += value * (noise(i, 0) - 0.5);                                        \
            squares += value * value;                                                       \
        }                                                                                   \
        print_run(nanoseconds, checksum, sqrt(squares));                                    \
    }

DEFINE_REPORT(int)
DEFINE_REPORT(float)
DEFINE_REPORT(double)
