// programs/triad.apt in C with OpenMP.
#include "support/report.h"

static void scale_and_add(double *restrict a, const double *restrict b, const double *restrict c, double factor) {
#pragma omp parallel for simd
    for (long i = 0; i < N; i++) a[i] = b[i] + factor * c[i];
}

int main(void) {
    double *a = ZEROS(double, N), *b = ZEROS(double, N), *c = ZEROS(double, N);
    fill_doubles(b, N, 1, -1, 1);
    fill_doubles(c, N, 2, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        scale_and_add(a, b, c, 3.0);
        report_doubles(now() - start, a, N);
    }
}
