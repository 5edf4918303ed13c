/* A Kalman filter as firmware has it, in C99: float32, fixed sizes and no heap. It is a worker for
 * `lqcert check --exec`. Set the three sizes, and make predict() and update() call your own code.
 *
 *   cc -O2 -o filter filter.c -lm && lqcert check --exec ./filter
 *
 * lqcert sends a model with each call, so your code must take A, B, C, W1 and W2 as data.
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { STATES = 4, MEASUREMENTS = 2, INPUTS = 1 };
/* Leave out "inputs" if your filter has none. B and u are then zero. */
#define FEATURES "inputs,time_varying,missing"

/* Matrices are stored row by row. */
typedef struct {
    float x[STATES], P[STATES * STATES];
    float A[STATES * STATES], B[STATES * INPUTS], W1[STATES * STATES];
    float C[MEASUREMENTS * STATES], W2[MEASUREMENTS * MEASUREMENTS];
} Filter;

/* Z += X Y, where X is rows x inner. */
static void add_product(float *Z, const float *X, const float *Y, int rows, int inner, int columns) {
    for (int i = 0; i < rows; i++)
        for (int j = 0; j < columns; j++)
            for (int k = 0; k < inner; k++) Z[i * columns + j] += X[i * inner + k] * Y[k * columns + j];
}

/* Z += X Y X', where X is rows x inner and Y is symmetric. Z stays exactly symmetric. */
static void add_sandwich(float *Z, const float *X, const float *Y, int rows, int inner) {
    float XY[(STATES + MEASUREMENTS) * (STATES + MEASUREMENTS)] = {0};
    add_product(XY, X, Y, rows, inner, inner);
    for (int i = 0; i < rows; i++)
        for (int j = 0; j <= i; j++) {
            for (int k = 0; k < inner; k++) Z[i * rows + j] += XY[i * inner + k] * X[j * inner + k];
            Z[j * rows + i] = Z[i * rows + j];
        }
}

/* Replaces each row of L by that row times the inverse of S. Returns 0 unless S is positive definite. */
static int divide(float *L, float *S) {
    enum { M = MEASUREMENTS };
    for (int j = 0; j < M; j++) /* Cholesky's factor takes the place of the lower triangle. */
        for (int i = j; i < M; i++) {
            for (int k = 0; k < j; k++) S[i * M + j] -= S[i * M + k] * S[j * M + k];
            if (i == j && !(S[j * M + j] > 0)) return 0;
            S[i * M + j] = i == j ? sqrtf(S[j * M + j]) : S[i * M + j] / S[j * M + j];
        }
    for (float *row = L; row < L + STATES * M; row += M) {
        for (int i = 0; i < M; i++) {
            for (int k = 0; k < i; k++) row[i] -= S[i * M + k] * row[k];
            row[i] /= S[i * M + i];
        }
        for (int i = M - 1; i >= 0; i--) {
            for (int k = i + 1; k < M; k++) row[i] -= S[k * M + i] * row[k];
            row[i] /= S[i * M + i];
        }
    }
    return 1;
}

static void predict(Filter *f, const float *u) {
    float x[STATES] = {0}, P[STATES * STATES];
    add_product(x, f->A, f->x, STATES, STATES, 1);
    add_product(x, f->B, u, STATES, INPUTS, 1);
    memcpy(P, f->W1, sizeof P);
    add_sandwich(P, f->A, f->P, STATES, STATES);
    memcpy(f->x, x, sizeof x);
    memcpy(f->P, P, sizeof P);
}

/* In Joseph's form, which keeps the most of float32's few digits. Returns 0 if it fails. */
static int update(Filter *f, const float *y) {
    float S[MEASUREMENTS * MEASUREMENTS], innovation[MEASUREMENTS] = {0}, L[STATES * MEASUREMENTS] = {0};
    float kept[STATES * STATES] = {0}, P[STATES * STATES] = {0};
    memcpy(S, f->W2, sizeof S);
    add_sandwich(S, f->C, f->P, MEASUREMENTS, STATES);
    for (int i = 0; i < STATES; i++)
        for (int j = 0; j < MEASUREMENTS; j++)
            for (int k = 0; k < STATES; k++) L[i * MEASUREMENTS + j] += f->P[i * STATES + k] * f->C[j * STATES + k];
    if (!divide(L, S)) return 0;
    add_product(innovation, f->C, f->x, MEASUREMENTS, STATES, 1);
    for (int j = 0; j < MEASUREMENTS; j++) innovation[j] = y[j] - innovation[j];
    add_product(f->x, L, innovation, STATES, MEASUREMENTS, 1);
    add_product(kept, L, f->C, STATES, MEASUREMENTS, STATES);
    for (int i = 0; i < STATES * STATES; i++) kept[i] = (i % (STATES + 1) == 0) - kept[i];
    add_sandwich(P, kept, f->P, STATES, STATES);
    add_sandwich(P, L, f->W2, STATES, MEASUREMENTS);
    memcpy(f->P, P, sizeof P);
    return 1;
}

/* Nothing below needs to change. */

static void read_matrix(float *M, int rows, int columns) {
    int sent_rows, sent_columns;
    if (scanf("%d %d", &sent_rows, &sent_columns) != 2 || sent_rows != rows || sent_columns != columns)
        exit(EXIT_FAILURE);
    for (int i = 0; i < rows * columns; i++)
        if (scanf("%f", &M[i]) != 1) exit(EXIT_FAILURE);
}

static void print_matrix(const float *M, int rows, int columns) {
    printf(" %d %d", rows, columns);
    for (int i = 0; i < rows * columns; i++) printf(" %.17g", M[i]);
}

static void answer(long number, int predicts) {
    Filter f;
    float signal[INPUTS + MEASUREMENTS];
    if (predicts) {
        read_matrix(f.A, STATES, STATES);
        read_matrix(f.B, STATES, INPUTS);
        read_matrix(f.W1, STATES, STATES);
    } else {
        read_matrix(f.C, MEASUREMENTS, STATES);
        read_matrix(f.W2, MEASUREMENTS, MEASUREMENTS);
    }
    read_matrix(f.x, STATES, 1);
    read_matrix(f.P, STATES, STATES);
    read_matrix(signal, predicts ? INPUTS : MEASUREMENTS, 1);
    if (predicts) {
        predict(&f, signal);
    } else if (!update(&f, signal)) {
        printf("@lqcert %ld error the update failed", number);
        return;
    }
    printf("@lqcert %ld ok", number);
    print_matrix(f.x, STATES, 1);
    print_matrix(f.P, STATES, STATES);
}

int main(void) {
    long number;
    int version;
    char name[64];
    while (scanf("%ld %63s", &number, name) == 2) {
        if (strcmp(name, "hello") != 0)
            answer(number, strcmp(name, "kalman_predict") == 0);
        else if (scanf("%d", &version) == 1)
            printf("@lqcert 0 hello 1 kalman_predict kalman_update dtype=float32 features=" FEATURES
                   " n_states=%d n_measurements=%d n_inputs=%d",
                   STATES, MEASUREMENTS, INPUTS);
        putchar('\n');
        fflush(stdout);
    }
    return 0;
}
