// ranks/seismic.apt in C with MPI. The new wave takes the place of the old one, in blocks of ROWS rows of each plane.
typedef float Cell, Plane[N][N];
#define LAYER (N * N)
#define HALO 4
#include "slab.h"

#define AROUND(by) \
    (u[i - by][j][k] + u[i + by][j][k] + u[i][j - by][k] + u[i][j + by][k] + u[i][j][k - by] + u[i][j][k + by])

static void advance(Plane *restrict old, Plane *restrict u, Plane *restrict c, long from, long to) {
    for (long block = HALO; block < N - HALO; block += ROWS)
        for (long i = from; i < to; i++)
            for (long j = block; j < least(block + ROWS, N - HALO); j++)
                for (long k = HALO; k < N - HALO; k++) {
                    float l = -8.541667f * u[i][j][k] + 1.6f * AROUND(1) - 0.2f * AROUND(2);
                    l += 0.025396825f * AROUND(3) - 0.0017857143f * AROUND(4);
                    old[i][j][k] = 2 * u[i][j][k] - old[i][j][k] + c[i][j][k] * l;
                }
}

int main(void) {
    join();
    Plane *c = new_slab(), *u = new_slab(), *old = new_slab();
    for (int run = 0; run <= REPEATS; run++) {
        for (long i = first; i < end; i++)
            for (long j = 0; j < N; j++)
                for (long k = 0; k < N; k++) {
                    c[i][j][k] = 0.05 + 0.05 * noise(i, 1);
                    u[i][j][k] = old[i][j][k] = 0.001 * noise((i * N + j) * N + k, 2);
                }
        double trace = 0, squares = 0;
        long start = now_for_all();
        for (int step = 0; step < STEPS; step++) {
#define ADVANCE(from, to) advance(old, u, c, from, to)
            OVERLAPPED(u, ADVANCE);
            SWAP(u, old);
            if (first <= N / 2 && N / 2 < end) {
                u[N / 2][N / 2][N / 2] += sinf(0.3f * step);
                trace += u[N / 2][N / 2][N / 2 + 2];
            }
        }
        long nanoseconds = now_for_all() - start;
        for (long i = first * LAYER; i < end * LAYER; i++) squares += (double)((float *)u)[i] * ((float *)u)[i];
        report(nanoseconds, trace, squares);
    }
    MPI_Finalize();
}
