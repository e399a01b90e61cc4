// The five-point stencil that stencil_step.c and jacobi_2d.c share.
#pragma once

typedef double Row[COLUMNS];

static void relax(Row *restrict out, Row *restrict u) {
#pragma omp parallel for
    for (long i = 1; i < ROWS - 1; i++)
#pragma omp simd
        for (long j = 1; j < COLUMNS - 1; j++)
            out[i][j] = 0.2 * (u[i][j] + u[i][j - 1] + u[i][j + 1] + u[i - 1][j] + u[i + 1][j]);
}
