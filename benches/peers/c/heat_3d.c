// programs/heat_3d.apt in C with OpenMP.
#include "support/report.h"

#define CELLS (PLANES * ROWS * COLUMNS)

typedef float Plane[ROWS][COLUMNS];

static void diffuse(Plane *restrict out, Plane *restrict u) {
#pragma omp parallel for
    for (long i = 1; i < PLANES - 1; i++)
        for (long j = 1; j < ROWS - 1; j++)
#pragma omp simd
            for (long k = 1; k < COLUMNS - 1; k++)
                out[i][j][k] = 0.4f * u[i][j][k] + 0.1f * (u[i][j][k - 1] + u[i][j][k + 1] + u[i][j - 1][k] +
                                                           u[i][j + 1][k] + u[i - 1][j][k] + u[i + 1][j][k]);
}

int main(void) {
    Plane *heat = ZEROS(Plane, PLANES), *next = ZEROS(Plane, PLANES);
    for (int run = 0; run <= REPEATS; run++) {
        fill_floats((float *)heat, CELLS, 1, -1, 1);
        fill_floats((float *)next, CELLS, 1, -1, 1);
        long start = now();
        for (int step = 0; step < STEPS; step++) {
            diffuse(next, heat);
            SWAP(heat, next);
        }
        report_floats(now() - start, (float *)heat, CELLS);
    }
}
