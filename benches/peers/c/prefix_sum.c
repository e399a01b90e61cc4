// programs/prefix_sum.apt in C with OpenMP.
#include <omp.h>

#include "support/report.h"

// Two passes: each thread sums its share, then scans it from the sum of the shares before.
// OpenMP's own scan directive goes through a temporary as long as the input.
static void running_total(double *restrict out, const double *restrict x) {
    double totals[omp_get_max_threads()];
#pragma omp parallel
    {
        int thread = omp_get_thread_num(), threads = omp_get_num_threads();
        long first = N * thread / threads, end = N * (thread + 1) / threads;
        double total = 0;
#pragma omp simd reduction(+ : total)
        for (long i = first; i < end; i++) total += x[i];
        totals[thread] = total;
#pragma omp barrier
        double sum = 0;
        for (int earlier = 0; earlier < thread; earlier++) sum += totals[earlier];
        for (long i = first; i < end; i++) out[i] = sum += x[i];
    }
}

int main(void) {
    double *steps = ZEROS(double, N), *positions = ZEROS(double, N);
    fill_doubles(steps, N, 1, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        running_total(positions, steps);
        report_doubles(now() - start, positions, N);
    }
}
