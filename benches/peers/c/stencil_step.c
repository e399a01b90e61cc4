// programs/stencil_step.apt in C with OpenMP.
#include "support/relax.h"
#include "support/report.h"

int main(void) {
    Row *grid = ZEROS(Row, ROWS), *next = ZEROS(Row, ROWS);
    fill_doubles((double *)grid, ROWS * COLUMNS, 1, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        long start = now();
        relax(next, grid);
        report_doubles(now() - start, (double *)next, ROWS * COLUMNS);
    }
}
