/* A process with settings of its own calls the library of guest.apt. The first argument names the case. */
#define _GNU_SOURCE
#include <dirent.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

#include "guest.h"

#define EXPECT(truth) do { if (!(truth)) { fprintf(stderr, "line %d: %s\n", __LINE__, guest_last_error()); _exit(1); } } while (0)

enum { CELLS = 1 << 21 };
static union { double value; uint64_t bits; } cells[CELLS];
static atomic_int finished, signals;

static pthread_t start(void *(*work)(void *), void *argument) {
    pthread_t thread;
    EXPECT(pthread_create(&thread, NULL, work, argument) == 0);
    return thread;
}

static void halve(int64_t count) {
    double *halves;
    int64_t shape;
    EXPECT(guest_halves(&cells[0].value, &count, &halves, &shape) == APTC_OK && shape == count);
    guest_free(halves);
}

static void *load(void *unused) {
    double sum;
    EXPECT(guest_load("three.npy", &sum) == APTC_OK && sum == 7.5);
    return unused;
}

static void npy(void) {
    load(NULL);
    pthread_join(start(load, NULL), NULL);
}

static void float_mode(void) {
    fesetround(FE_UPWARD);
    feclearexcept(FE_ALL_EXCEPT);
#ifdef __x86_64__
    /* Flush to zero, take subnormals for zero, and trap on an inexact result. */
    const unsigned mode = (_mm_getcsr() | 0x8040) & ~_MM_MASK_INEXACT;
    _mm_setcsr(mode);
#endif
    /* Half of 5 units in the last place rounds to the even 2. */
    for (int at = 0; at < CELLS; at++) cells[at].bits = 5;
    for (int call = 0; call < 5; call++) {
        double *halves;
        int64_t shape = CELLS;
        EXPECT(guest_halves(&cells[0].value, &shape, &halves, &shape) == APTC_OK);
        for (int at = 0; at < CELLS; at++) EXPECT(memcmp(halves + at, &(uint64_t){2}, 8) == 0);
        guest_free(halves);
    }
    EXPECT(guest_third(1, &cells[0].value) == APTC_OK && cells[0].bits == 0x3fd5555555555555);
    EXPECT(fegetround() == FE_UPWARD && !fetestexcept(FE_ALL_EXCEPT));
#ifdef __x86_64__
    EXPECT(_mm_getcsr() == mode);
#endif
}

static void *map_and_unmap(void *unused) {
    for (int call = 0; !finished; call++) halve(CELLS >> call % 4);
    return unused;
}

static void *print_and_write(void *unused) {
    while (!finished) EXPECT(guest_report("parent.txt") == APTC_OK);
    return unused;
}

static void forks(void) {
    EXPECT(freopen("/dev/null", "w", stdout));
    const pthread_t others[] = {start(map_and_unmap, NULL), start(print_and_write, NULL)};
    for (int count = 0; count < 200; count++) {
        int status;
        const pid_t child = fork();
        if (child == 0) {
            alarm(60);
            halve(1 << 18);
            EXPECT(guest_report("child.txt") == APTC_OK);
            _exit(0);
        }
        EXPECT(waitpid(child, &status, 0) == child && status == 0);
    }
    finished = 1;
    for (int at = 0; at < 2; at++) pthread_join(others[at], NULL);
}

static void count_signal(int signal) { signals += signal == SIGINT; }

static void *press_ctrl_c(void *unused) {
    for (; !finished; usleep(2000)) kill(getpid(), SIGINT);
    return unused;
}

static void *finish_in_spite_of_signals(void *unused) {
    int64_t result;
    for (signals = 0; signals < 10;) EXPECT(guest_labour(5, 3000003, &result) == APTC_OK && result == 8);
    return unused;
}

static void interrupts(void) {
    struct sigaction action = {.sa_handler = count_signal}, found;
    sigaction(SIGINT, &action, NULL);
    const pthread_t presser = start(press_ctrl_c, NULL), other = start(finish_in_spite_of_signals, NULL);
    for (int kind = 0; kind < 5; kind++) {
        int64_t result;
        EXPECT(guest_labour(kind, INT64_MAX / 2, &result) == APTC_INTERRUPTED && strstr(guest_last_error(), "SIGINT"));
        EXPECT(sigaction(SIGINT, NULL, &found) == 0 && found.sa_handler == count_signal);
    }
    pthread_join(other, NULL);
    action.sa_flags = SA_RESTART;
    sigaction(SIGINT, &action, NULL);
    finish_in_spite_of_signals(NULL);
    finished = 1;
    pthread_join(presser, NULL);
}

static void threads(void) {
    int count = 0;
    halve(CELLS);
    DIR *tasks = opendir("/proc/self/task");
    for (struct dirent *task; (task = readdir(tasks));) count += task->d_name[0] != '.';
    printf("%d\n", count);
}

static void draws(void) {
    for (int call = 0; call < 3; call++) {
        int32_t drawn;
        EXPECT(guest_draw(&drawn) == APTC_OK);
        printf("%d\n", drawn);
    }
}

int main(int count, char **words) {
#define CASE(name) if (count == 2 && strcmp(words[1], #name) == 0) return name(), 0
    CASE(npy);
    CASE(float_mode);
    CASE(forks);
    CASE(interrupts);
    CASE(threads);
    CASE(draws);
    return 2;
}
