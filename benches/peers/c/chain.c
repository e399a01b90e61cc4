// programs/chain.apt in C with OpenMP.
#include "support/report.h"

static double squared_distance(const double *restrict x, const double *restrict y, double *restrict differences,
                               double *restrict squares) {
#pragma omp parallel for simd
    for (long i = 0; i < N; i++) differences[i] = x[i] - y[i];
#pragma omp parallel for simd
    for (long i = 0; i < N; i++) squares[i] = differences[i] * differences[i];
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (long i = 0; i < N; i++) sum += squares[i];
    return sum;
}

int main(void) {
    double *differences = ZEROS(double, N), *squares = ZEROS(double, N);
    double *x = ZEROS(double, N), *y = ZEROS(double, N);
    fill_doubles(x, N, 1, -1, 1);
    fill_doubles(y, N, 2, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        double distance = squared_distance(x, y, differences, squares);
        report_scalar(now() - start, distance);
    }
}
