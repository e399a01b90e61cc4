// The inputs of programs/support/inputs.apt.
#pragma once

#include <stdint.h>

static inline double noise(long position, int seed) {
    uint32_t bits = (uint32_t)position + (uint32_t)seed * 123456789u;
    bits *= 2654435761u;
    bits ^= bits >> 15;
    bits *= 2246822519u;
    return (int32_t)(bits >> 8) / 16777216.0;
}

#define DEFINE_FILL(type)                                                                            \
    static inline void fill_##type##s(type *values, long count, int seed, double low, double high) { \
        _Pragma("omp parallel for simd")                                                             \
        for (long i = 0; i < count; i++) values[i] = (type)(low + (high - low) * noise(i, seed));    \
    }

DEFINE_FILL(int)
DEFINE_FILL(float)
DEFINE_FILL(double)
