// programs/matmul.apt in C with OpenMP.
#include "support/report.h"

// In i-k-j order the inner loop runs along rows of both b and c.
static void multiply(float *restrict c, const float *restrict a, const float *restrict b) {
#pragma omp parallel for
    for (long i = 0; i < ROWS; i++) {
        float *restrict row = c + i * COLUMNS;
        for (long j = 0; j < COLUMNS; j++) row[j] = 0;
        for (long k = 0; k < INNER; k++) {
            float factor = a[i * INNER + k];
#pragma omp simd
            for (long j = 0; j < COLUMNS; j++) row[j] += factor * b[k * COLUMNS + j];
        }
    }
}

int main(void) {
    float *a = ZEROS(float, ROWS * INNER), *b = ZEROS(float, INNER * COLUMNS), *c = ZEROS(float, ROWS * COLUMNS);
    fill_floats(a, ROWS * INNER, 1, -1, 1);
    fill_floats(b, INNER * COLUMNS, 2, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        multiply(c, a, b);
        report_floats(now() - start, c, ROWS * COLUMNS);
    }
}
