// programs/kmeans.apt in C with OpenMP.
#include "support/report.h"

typedef double Point[DIMENSIONS];

static void nearest(int *restrict labels, Point *restrict points, Point *restrict centres) {
#pragma omp parallel for
    for (long i = 0; i < N; i++) {
        double shortest = 1.0e300;
        int label = 0;
        for (int cluster = 0; cluster < CLUSTERS; cluster++) {
            double distance = 0;
            for (int axis = 0; axis < DIMENSIONS; axis++) {
                double difference = points[i][axis] - centres[cluster][axis];
                distance += difference * difference;
            }
            // Selects, because a branch here is unpredictable.
            label = distance < shortest ? cluster : label;
            shortest = fmin(shortest, distance);
        }
        labels[i] = label;
    }
}

static void move_centres(Point *restrict centres, Point *restrict points, const int *restrict labels) {
    int counts[CLUSTERS] = {0};
#pragma omp parallel for reduction(+ : counts)
    for (long i = 0; i < N; i++) counts[labels[i]]++;
    double sums[CLUSTERS][DIMENSIONS] = {{0}};
#pragma omp parallel for reduction(+ : sums)
    for (long i = 0; i < N; i++)
        for (int axis = 0; axis < DIMENSIONS; axis++) sums[labels[i]][axis] += points[i][axis];
    for (int cluster = 0; cluster < CLUSTERS; cluster++)
        for (int axis = 0; axis < DIMENSIONS; axis++)
            centres[cluster][axis] = sums[cluster][axis] / (counts[cluster] > 0 ? counts[cluster] : 1);
}

int main(void) {
    Point *points = ZEROS(Point, N), *centres = ZEROS(Point, CLUSTERS);
    int *labels = ZEROS(int, N);
    fill_doubles((double *)points, N * DIMENSIONS, 1, -1, 1);
    for (int run = 0; run <= REPEATS; run++) {
        fill_doubles((double *)centres, CLUSTERS * DIMENSIONS, 1, -1, 1);
        long start = now();
        for (int round = 0; round < ROUNDS; round++) {
            nearest(labels, points, centres);
            move_centres(centres, points, labels);
        }
        report_doubles(now() - start, (double *)centres, CLUSTERS * DIMENSIONS);
    }
}
