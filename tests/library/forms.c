/* Calls the library that is built from forms.apt. This is both C99 and C++. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "forms.h"

#define CHECK(condition) \
    if (!(condition)) { \
        fprintf(stderr, "line %d: %s\n%s\n", __LINE__, #condition, forms_last_error()); \
        exit(1); \
    }

static const int64_t TWO[] = {2}, THREE[] = {3};

static void several_results(void) {
    const double x[] = {1, 7, 4};
    double total, *centred;
    int64_t shape[1];
    int32_t peak, same, negated;
    char *text;
    CHECK(forms_summary(x, THREE, &total, &centred, shape, &peak, &text) == APTC_OK);
    CHECK(total == 12 && shape[0] == 3 && centred[0] == -3 && centred[2] == 0 && peak == 1 && !strcmp(text, "n = 3"));
    forms_free(centred);
    forms_free(text);
    CHECK(forms_summary(x, THREE, &total, &centred, shape, NULL, &text) == APTC_BAD_ARGUMENT && !centred && !text);
    CHECK(forms_chatty(5, &same, &negated) == APTC_OK && same == 5 && negated == -5);
}

static void a_failure_stores_no_result(void) {
    int64_t a[] = {1, 2}, *next = a, shape[] = {-1}, quotient = -1;
    char letter, *text = &letter;
    CHECK(forms_ratio(a, TWO, 0, &next, shape, &quotient) == APTC_FAULT && !next && shape[0] == -1 && quotient == -1);
    next = a;
    CHECK(forms_broken(a, TWO, &next, shape, &text) == APTC_FAULT && !next && !text && shape[0] == -1);
}

static void in_place(void) {
    double cells[] = {1, 2, 10, 20};
    CHECK(forms_axpy(3, cells, TWO, cells + 2, TWO) == APTC_OK && cells[0] == 1 && cells[2] == 13 && cells[3] == 26);
    CHECK(forms_axpy(3, cells, TWO, cells + 1, TWO) == APTC_BAD_ARGUMENT && cells[1] == 2);
    CHECK(strstr(forms_last_error(), "`y` overlaps `x`"));
    CHECK(forms_axpy(3, cells, TWO, cells, TWO) == APTC_BAD_ARGUMENT);
}

static void complex_numbers(void) {
    const double parts[] = {1, 2, 3, 4};
    aptc_complex a[2], *turned;
    aptc_complex_float product;
    double found[4];
    float narrow[2];
    int64_t shape[1];
    memcpy((void *)a, parts, sizeof a);
    CHECK(forms_rotate(0, 1, a, TWO, 10, 20, &turned, shape) == APTC_OK && shape[0] == 2);
    memcpy(found, turned, sizeof found);
    CHECK(found[0] == 8 && found[1] == 21 && found[2] == 6 && found[3] == 23);
    forms_free(turned);
    CHECK(forms_product(1, 2, 3, 3, -1, &product) == APTC_OK);
    memcpy(narrow, &product, sizeof narrow);
    CHECK(narrow[0] == 15 && narrow[1] == 15);
}

int main(void) {
    several_results();
    a_failure_stores_no_result();
    in_place();
    complex_numbers();
    puts("all passed");
    return 0;
}
