// programs/pathfinder.apt in C with OpenMP.
#include <string.h>

#include "support/report.h"

static inline int min(int a, int b) {
    return a < b ? a : b;
}

static void fence(int *cost) {
    memset(cost, 0, COLUMNS * sizeof(int));
    cost[0] = cost[COLUMNS - 1] = 10 * ROWS;
}

static void descend(int *restrict cost, const int *restrict above, const int *restrict wall_row) {
#pragma omp parallel for simd
    for (long j = 1; j < COLUMNS - 1; j++) cost[j] = wall_row[j] + min(above[j], min(above[j - 1], above[j + 1]));
}

int main(void) {
    int *wall = ZEROS(int, ROWS * COLUMNS), *cost = ZEROS(int, COLUMNS), *next = ZEROS(int, COLUMNS);
    fill_ints(wall, ROWS * COLUMNS, 1, 0, 10);
    for (int run = 0; run <= REPEATS; run++) {
        fence(cost);
        fence(next);
        long start = now();
        for (long row = 0; row < ROWS; row++) {
            descend(next, cost, wall + row * COLUMNS);
            SWAP(cost, next);
        }
        report_ints(now() - start, cost, COLUMNS);
    }
}
