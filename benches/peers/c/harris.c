// programs/harris.apt in C with OpenMP.
#include <string.h>

#include "support/report.h"

typedef float Row[COLUMNS];
typedef float ValidRow[COLUMNS - 6];

static void blur_across(Row *restrict out, Row *restrict p) {
#pragma omp parallel for
    for (long i = 0; i < ROWS; i++)
#pragma omp simd
        for (long j = 1; j < COLUMNS - 1; j++) out[i][j] = 0.25f * (p[i][j - 1] + 2.0f * p[i][j] + p[i][j + 1]);
}

static void blur_down(Row *restrict out, Row *restrict p) {
#pragma omp parallel for
    for (long i = 1; i < ROWS - 1; i++)
#pragma omp simd
        for (long j = 0; j < COLUMNS; j++) out[i][j] = 0.25f * (p[i - 1][j] + 2.0f * p[i][j] + p[i + 1][j]);
}

static void sobel_across(Row *restrict out, Row *restrict p) {
#pragma omp parallel for
    for (long i = 1; i < ROWS - 1; i++)
#pragma omp simd
        for (long j = 1; j < COLUMNS - 1; j++)
            out[i][j] = p[i - 1][j + 1] - p[i - 1][j - 1] + 2.0f * (p[i][j + 1] - p[i][j - 1]) +
                        p[i + 1][j + 1] - p[i + 1][j - 1];
}

static void sobel_down(Row *restrict out, Row *restrict p) {
#pragma omp parallel for
    for (long i = 1; i < ROWS - 1; i++)
#pragma omp simd
        for (long j = 1; j < COLUMNS - 1; j++)
            out[i][j] = p[i + 1][j - 1] - p[i - 1][j - 1] + 2.0f * (p[i + 1][j] - p[i - 1][j]) +
                        p[i + 1][j + 1] - p[i - 1][j + 1];
}

static void multiply(Row *restrict out, Row *restrict a, Row *restrict b) {
#pragma omp parallel for
    for (long i = 0; i < ROWS; i++)
#pragma omp simd
        for (long j = 0; j < COLUMNS; j++) out[i][j] = a[i][j] * b[i][j];
}

static void window_sum(Row *restrict out, Row *restrict p) {
#pragma omp parallel for
    for (long i = 1; i < ROWS - 1; i++)
#pragma omp simd
        for (long j = 1; j < COLUMNS - 1; j++)
            out[i][j] = p[i - 1][j - 1] + p[i - 1][j] + p[i - 1][j + 1] + p[i][j - 1] + p[i][j] + p[i][j + 1] +
                        p[i + 1][j - 1] + p[i + 1][j] + p[i + 1][j + 1];
}

static void corner_response(Row *restrict out, Row *restrict xx, Row *restrict yy, Row *restrict xy) {
#pragma omp parallel for
    for (long i = 0; i < ROWS; i++)
#pragma omp simd
        for (long j = 0; j < COLUMNS; j++) {
            float determinant = xx[i][j] * yy[i][j] - xy[i][j] * xy[i][j];
            float trace = xx[i][j] + yy[i][j];
            out[i][j] = determinant - 0.04f * trace * trace;
        }
}

int main(void) {
    Row *image = ZEROS(Row, ROWS), *half_blurred = ZEROS(Row, ROWS), *blurred = ZEROS(Row, ROWS);
    Row *dx = ZEROS(Row, ROWS), *dy = ZEROS(Row, ROWS), *response = ZEROS(Row, ROWS);
    Row *xx = ZEROS(Row, ROWS), *yy = ZEROS(Row, ROWS), *xy = ZEROS(Row, ROWS);
    Row *sum_xx = ZEROS(Row, ROWS), *sum_yy = ZEROS(Row, ROWS), *sum_xy = ZEROS(Row, ROWS);
    ValidRow *valid = ZEROS(ValidRow, ROWS - 6);
    fill_floats((float *)image, ROWS * COLUMNS, 1, 0, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        blur_across(half_blurred, image);
        blur_down(blurred, half_blurred);
        sobel_across(dx, blurred);
        sobel_down(dy, blurred);
        multiply(xx, dx, dx);
        multiply(yy, dy, dy);
        multiply(xy, dx, dy);
        window_sum(sum_xx, xx);
        window_sum(sum_yy, yy);
        window_sum(sum_xy, xy);
        corner_response(response, sum_xx, sum_yy, sum_xy);
        long elapsed = now() - start;
        for (long i = 0; i < ROWS - 6; i++) memcpy(valid[i], &response[i + 3][3], sizeof(ValidRow));
        report_floats(elapsed, (float *)valid, (ROWS - 6) * (COLUMNS - 6));
    }
}
