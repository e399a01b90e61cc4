// A grid that is split in slabs along its first axis, with HALO more layers on each side.
// The program defines Cell, LAYER (the cells of one layer) and HALO. The harness defines N, STEPS and REPEATS.
#pragma once

#include <mpi.h>

#include "../c/support/report.h"

static int rank, ranks;
// This rank's layers.
static long first, end;

static void join(void) {
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    first = N * rank / ranks, end = N * (rank + 1) / ranks;
}

static inline long most(long a, long b) { return a > b ? a : b; }
static inline long least(long a, long b) { return a < b ? a : b; }

// Its subscripts are those of the whole grid.
static void *new_slab(void) { return ZEROS(Cell, (end - first + 2 * HALO) * LAYER) - (first - HALO) * LAYER; }

static void begin_exchange(void *slab, MPI_Request requests[4]) {
    int before = rank > 0 ? rank - 1 : MPI_PROC_NULL, after = rank + 1 < ranks ? rank + 1 : MPI_PROC_NULL;
    int bytes = HALO * LAYER * sizeof(Cell);
    Cell *cells = slab;
    MPI_Irecv(cells + (first - HALO) * LAYER, bytes, MPI_BYTE, before, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(cells + end * LAYER, bytes, MPI_BYTE, after, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(cells + first * LAYER, bytes, MPI_BYTE, before, 0, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(cells + (end - HALO) * LAYER, bytes, MPI_BYTE, after, 0, MPI_COMM_WORLD, &requests[3]);
}

// Runs `update(from, to)` on this rank's inner layers, those that need no halo while it is on its way.
#define OVERLAPPED(slab, update)                                         \
    do {                                                                 \
        MPI_Request requests[4];                                         \
        begin_exchange(slab, requests);                                  \
        update(first + HALO, end - HALO);                                \
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);                   \
        update(most(first, HALO), first + HALO);                         \
        update(end - HALO, least(end, N - HALO));                        \
    } while (0)

static double total(double own) {
    MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    return own;
}

static long now_for_all(void) {
    MPI_Barrier(MPI_COMM_WORLD);
    return now();
}

static void report(long nanoseconds, double checksum, double squares) {
    checksum = total(checksum), squares = total(squares);
    if (rank == 0) print_run(nanoseconds, checksum, sqrt(squares));
}

static inline void report_grid(long nanoseconds, const void *slab) {
    double checksum = 0, squares = 0;
    for (long i = first * LAYER; i < end * LAYER; i++) {
        double value = ((const Cell *)slab)[i];
        checksum += value * (noise(i, 0) - 0.5), squares += value * value;
    }
    report(nanoseconds, checksum, squares);
}
