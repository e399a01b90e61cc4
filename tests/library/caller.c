/* Calls the library that is built from plate.apt. Prints the line of each expectation that fails. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "plate.h"

#define EXPECT(truth) do { if (!(truth)) { printf("line %d: %s\n", __LINE__, plate_last_error()); exit(1); } } while (0)

static const int32_t TABLE[] = {10, 20, 30};
static const int64_t ONE[] = {1}, TWO[] = {2}, THREE[] = {3};

static void values(void) {
    const double grid[3][4] = {{0, 8, 0, 0}, {0, 4, 16, 0}, {0, 0, 0, 0}};
    const int64_t shape[] = {3, 4};
    double *next;
    int64_t next_shape[2];
    EXPECT(plate_step(&grid[0][0], shape, 0.25, &next, next_shape) == APTC_OK);
    EXPECT(next_shape[0] == 3 && next_shape[1] == 4 && next[1] == 8 && next[5] == 6 && next[6] == 1);
    plate_free(next);

    const float a[] = {1, 2, 3};
    float sum;
    EXPECT(plate_dot(a, THREE, a, THREE, &sum) == APTC_OK && sum == 14);
    const int64_t none[] = {0};
    EXPECT(plate_dot(NULL, none, a, none, &sum) == APTC_OK && sum == 0);
    EXPECT(plate_dot(a, TWO, a, THREE, &sum) == APTC_FAULT && strstr(plate_last_error(), "shapes differ"));

    static const uint8_t read_only[] = {1, 2};
    int32_t number;
    EXPECT(plate_spoil(read_only, TWO, &number) == APTC_OK && number == 202 && read_only[0] == 1);
    EXPECT(plate_count(&number) == APTC_OK && plate_count(&number) == APTC_OK && number == 1);

    int8_t small[2] = {0, 99};
    EXPECT(plate_narrow(5, 0, true, small) == APTC_OK && small[0] == -5 && small[1] == 99);
    EXPECT(plate_narrow(5, 65535, false, small) == APTC_OK && small[0] == -1);

    char *text;
    EXPECT(plate_greet("Zo\xc3\xab", &text) == APTC_OK && strcmp(text, "hello, Zo\xc3\xab") == 0);
    plate_free(text);
}

static void faults(void) {
    int32_t *out, at[] = {0, 3};
    int64_t shape[1], deep;
    char *text;
    EXPECT(plate_pick(TABLE, THREE, at, TWO, &out, shape) == APTC_FAULT && out == NULL);
    EXPECT(strstr(plate_last_error(), "index 3 is out of bounds") && strstr(plate_last_error(), "plate.apt:9"));
    EXPECT(plate_pick(NULL, THREE, at, TWO, &out, shape) == APTC_BAD_ARGUMENT);
    EXPECT(plate_pick(TABLE, (const int64_t[]){-1}, at, TWO, &out, shape) == APTC_BAD_ARGUMENT);
    EXPECT(plate_pick(TABLE, THREE, at, TWO, NULL, shape) == APTC_BAD_ARGUMENT);
    EXPECT(plate_greet("\xff", &text) == APTC_BAD_ARGUMENT);
    EXPECT(plate_quit(7) == APTC_EXIT);
    EXPECT(plate_depth(90000, &deep) == APTC_OK && deep == 90000);
    EXPECT(plate_depth(-1, &deep) == APTC_FAULT && strstr(plate_last_error(), "too deep"));
}

/* Every other call faults, with an index that only this thread uses. */
static void *alternate(void *own) {
    int32_t *out, bad = 100 + *(int *)own, good = *(int *)own % 3;
    int64_t shape[1];
    char message[32];
    snprintf(message, sizeof message, "index %d ", (int)bad);
    EXPECT(plate_pick(TABLE, THREE, &bad, ONE, &out, shape) == APTC_FAULT && strstr(plate_last_error(), message));
    EXPECT(plate_pick(TABLE, THREE, &good, ONE, &out, shape) == APTC_OK && out[0] == TABLE[good]);
    plate_free(out);
    return NULL;
}

/* Large enough for the library's own threads. */
static void *work(void *own) {
    const int64_t length[] = {getenv("APTC_DEVICE") ? 2000 : 300000};
    float *ones = (float *)malloc(length[0] * sizeof *ones), sum;
    for (int64_t cell = 0; cell < length[0]; cell++) ones[cell] = (float)*(int *)own;
    for (int round = 0; round < 20; round++) {
        alternate(own);
        EXPECT(plate_dot(ones, length, ones, length, &sum) == APTC_OK && sum == length[0] * ones[0] * ones[0]);
    }
    free(ones);
    return NULL;
}

static void threads(void) {
    pthread_t all[6];
    pthread_attr_t small_stack;
    int numbers[6] = {0, 1, 2, 3, 4, 5};
    pthread_attr_init(&small_stack);
    pthread_attr_setstacksize(&small_stack, 256 << 10);
    for (int one = 0; one < 6; one++) EXPECT(pthread_create(&all[one], &small_stack, work, &numbers[one]) == 0);
    for (int one = 0; one < 6; one++) pthread_join(all[one], NULL);
}

static long peak_kib_after(long calls) {
    struct rusage usage;
    int own = 1;
    for (long call = 0; call < calls; call += 2) alternate(&own);
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

int main(int count, char **words) {
    EXPECT(count == 2);
    /* First, while the peak is low. The smallest leak, 32 bytes a call, would be 3 MB in 100,000 calls. */
    long before = peak_kib_after(1000);
    EXPECT(peak_kib_after(atol(words[1])) - before < 300);
    values();
    faults();
    threads();
    puts("all passed");
    return 0;
}
