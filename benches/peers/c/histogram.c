// programs/histogram.apt in C with OpenMP.
#include "support/report.h"

static void tally(int *restrict counts, const float *restrict samples) {
    for (int bin = 0; bin < BINS; bin++) counts[bin] = 0;
#pragma omp parallel for reduction(+ : counts[:BINS])
    for (long i = 0; i < N; i++) counts[(int)(samples[i] * BINS)]++;
}

int main(void) {
    float *samples = ZEROS(float, N);
    int *counts = ZEROS(int, BINS);
    fill_floats(samples, N, 1, 0, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        tally(counts, samples);
        report_ints(now() - start, counts, BINS);
    }
}
