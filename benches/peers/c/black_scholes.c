// programs/black_scholes.apt in C with OpenMP.
#include "support/report.h"

static inline float normal_cdf(float x) {
    return 0.5f * (1.0f + erff(x * 0.70710678f));
}

static void price(float *restrict call, const float *restrict spot, const float *restrict strike,
                  const float *restrict years, float rate, float volatility) {
#pragma omp parallel for simd
    for (long i = 0; i < N; i++) {
        float spread = volatility * sqrtf(years[i]);
        float drift = (rate + 0.5f * volatility * volatility) * years[i];
        float d1 = (logf(spot[i] / strike[i]) + drift) / spread;
        float d2 = d1 - spread;
        call[i] = spot[i] * normal_cdf(d1) - strike[i] * expf(-rate * years[i]) * normal_cdf(d2);
    }
}

int main(void) {
    float *spot = ZEROS(float, N), *strike = ZEROS(float, N), *years = ZEROS(float, N), *call = ZEROS(float, N);
    fill_floats(spot, N, 1, 50, 150);
    fill_floats(strike, N, 2, 50, 150);
    fill_floats(years, N, 3, 0.25, 5);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        price(call, spot, strike, years, 0.02f, 0.3f);
        report_floats(now() - start, call, N);
    }
}
