// programs/nbody.apt in C with OpenMP.
#include "support/report.h"

static void attract(float *restrict acceleration, const float *restrict x, const float *restrict y,
                    const float *restrict z, const float *restrict mass, float softening) {
#pragma omp parallel for
    for (long i = 0; i < N; i++) {
        float ax = 0, ay = 0, az = 0;
#pragma omp simd reduction(+ : ax, ay, az)
        for (long other = 0; other < N; other++) {
            float dx = x[other] - x[i], dy = y[other] - y[i], dz = z[other] - z[i];
            float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + softening);
            float pull = mass[other] * inverse * inverse * inverse;
            ax += pull * dx;
            ay += pull * dy;
            az += pull * dz;
        }
        acceleration[3 * i] = ax;
        acceleration[3 * i + 1] = ay;
        acceleration[3 * i + 2] = az;
    }
}

int main(void) {
    float *x = ZEROS(float, N), *y = ZEROS(float, N), *z = ZEROS(float, N), *mass = ZEROS(float, N);
    float *acceleration = ZEROS(float, 3 * N);
    fill_floats(x, N, 1, -1, 1);
    fill_floats(y, N, 2, -1, 1);
    fill_floats(z, N, 3, -1, 1);
    fill_floats(mass, N, 4, 1, 2);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        attract(acceleration, x, y, z, mass, 0.01f);
        report_floats(now() - start, acceleration, 3 * N);
    }
}
