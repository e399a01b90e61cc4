// Memory bandwidth in GB/s, counted as STREAM does: the bytes that the program reads and writes.
#include "support/report.h"

static void print_rate(const char *kernel, int arrays, long start) {
    printf("%s %f\n", kernel, (double)arrays * N * sizeof(double) / (double)(now() - start));
}

int main(void) {
    double *a = ZEROS(double, N), *b = ZEROS(double, N), *c = ZEROS(double, N);
    fill_doubles(b, N, 1, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
#pragma omp parallel for simd
        for (long i = 0; i < N; i++) c[i] = b[i];
        print_rate("copy", 2, start);

        start = now();
#pragma omp parallel for simd
        for (long i = 0; i < N; i++) a[i] = b[i] + 3.0 * c[i];
        print_rate("triad", 3, start);

        start = now();
        double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
        for (long i = 0; i < N; i++) sum += a[i] + b[i] + c[i];
        print_rate("read", 3, start);
        volatile double kept = sum;
        (void)kept;
    }
}
