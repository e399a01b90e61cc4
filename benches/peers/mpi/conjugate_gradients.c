// ranks/conjugate_gradients.apt in C with MPI, in three passes for each step.
typedef double Cell, Row[N];
#define LAYER N
#define HALO 1
#include "slab.h"

static double apply(Row *restrict q, Row *restrict p, long from, long to) {
    double sum = 0;
    for (long i = from; i < to; i++)
        for (long j = 1; j < N - 1; j++) {
            q[i][j] = 4 * p[i][j] - p[i - 1][j] - p[i + 1][j] - p[i][j - 1] - p[i][j + 1];
            sum += p[i][j] * q[i][j];
        }
    return sum;
}

static double reduce(double *restrict r, const double *restrict q, double length) {
    double sum = 0;
    for (long i = first * N; i < end * N; i++) {
        r[i] -= length * q[i];
        sum += r[i] * r[i];
    }
    return sum;
}

static void turn(double *restrict x, double *restrict p, const double *restrict r, double length, double ratio) {
    for (long i = first * N; i < end * N; i++) {
        x[i] += length * p[i];
        p[i] = r[i] + ratio * p[i];
    }
}

int main(void) {
    join();
    Row *x = new_slab(), *q = new_slab(), *r = new_slab(), *p = new_slab();
    for (int run = 0; run <= REPEATS; run++) {
        for (long i = most(first, 1); i < least(end, N - 1); i++)
            for (long j = 1; j < N - 1; j++) x[i][j] = q[i][j] = 0, r[i][j] = p[i][j] = noise(i * N + j, 1);
        double error = total(reduce(*r, *q, 0));
        long start = now_for_all();
        for (int step = 0; step < STEPS; step++) {
            double energy = 0, before = error;
#define APPLY(from, to) energy += apply(q, p, from, to)
            OVERLAPPED(p, APPLY);
            double length = error / total(energy);
            error = total(reduce(*r, *q, length));
            turn(*x, *p, *r, length, error / before);
        }
        report_grid(now_for_all() - start, x);
    }
    MPI_Finalize();
}
