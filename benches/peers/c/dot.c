// programs/dot.apt in C with OpenMP.
#include "support/report.h"

static double dot(const double *restrict x, const double *restrict y) {
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (long i = 0; i < N; i++) sum += x[i] * y[i];
    return sum;
}

int main(void) {
    double *x = ZEROS(double, N), *y = ZEROS(double, N);
    fill_doubles(x, N, 1, -1, 1);
    fill_doubles(y, N, 2, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        double product = dot(x, y);
        report_scalar(now() - start, product);
    }
}
