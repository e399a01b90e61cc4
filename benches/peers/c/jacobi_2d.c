// programs/jacobi_2d.apt in C with OpenMP.
#include "support/relax.h"
#include "support/report.h"

int main(void) {
    Row *grid = ZEROS(Row, ROWS), *next = ZEROS(Row, ROWS);
    for (int run = 0; run <= REPEATS; run++) {
        fill_doubles((double *)grid, ROWS * COLUMNS, 1, -1, 1);
        fill_doubles((double *)next, ROWS * COLUMNS, 1, -1, 1);
        long start = now();
        for (int step = 0; step < STEPS; step++) {
            relax(next, grid);
            SWAP(grid, next);
        }
        report_doubles(now() - start, (double *)grid, ROWS * COLUMNS);
    }
}
