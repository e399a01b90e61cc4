// ranks/jacobi.apt in C with MPI.
typedef double Cell, Row[N];
#define LAYER N
#define HALO 1
#include "slab.h"

static void relax(Row *restrict out, Row *restrict u, long from, long to) {
    for (long i = from; i < to; i++)
        for (long j = 1; j < N - 1; j++)
            out[i][j] = 0.2 * (u[i][j] + u[i][j - 1] + u[i][j + 1] + u[i - 1][j] + u[i + 1][j]);
}

int main(void) {
    join();
    Row *u = new_slab(), *next = new_slab();
    for (int run = 0; run <= REPEATS; run++) {
        for (long i = first; i < end; i++)
            for (long j = 0; j < N; j++) u[i][j] = next[i][j] = noise(i * N + j, 1);
        long start = now_for_all();
        for (int step = 0; step < STEPS; step++) {
#define RELAX(from, to) relax(next, u, from, to)
            OVERLAPPED(u, RELAX);
            SWAP(u, next);
        }
        report_grid(now_for_all() - start, u);
    }
    MPI_Finalize();
}
