// programs/softmax.apt in C with OpenMP.
#include "support/report.h"

// The powers are scaled where they lie, so there is no temporary.
static void softmax(float *restrict out, const float *restrict x) {
    float peak = x[0];
#pragma omp parallel for simd reduction(max : peak)
    for (long i = 0; i < N; i++) peak = fmaxf(peak, x[i]);
#pragma omp parallel for simd
    for (long i = 0; i < N; i++) out[i] = expf(x[i] - peak);
    double sum = 0;
#pragma omp parallel for simd reduction(+ : sum)
    for (long i = 0; i < N; i++) sum += out[i];
    float factor = (float)(1 / sum);
#pragma omp parallel for simd
    for (long i = 0; i < N; i++) out[i] *= factor;
}

int main(void) {
    float *scores = ZEROS(float, N), *probabilities = ZEROS(float, N);
    fill_floats(scores, N, 1, -5, 5);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        softmax(probabilities, scores);
        report_floats(now() - start, probabilities, N);
    }
}
