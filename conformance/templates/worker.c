/* A worker for `lqcert check --exec`, in C99.
 * Put your own code in evaluate(), and list what it offers in HANDSHAKE.
 *
 *   cc -O2 -o worker worker.c -lm && lqcert check --exec ./worker
 *
 * These functions can be offered. Their arguments arrive in this order:
 * @FUNCTIONS@
 */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define HANDSHAKE "hello 1 lyapunov lqr_cost max_order=12 only_finite_horizon=true"
#define MOST_MATRICES @ARGUMENTS@
#define MOST_RESULTS @RESULTS@

/* Row by row. A number is 1 x 1. */
typedef struct {
    int rows, columns;
    double *entries;
} Matrix;

#define AT(M, i, j) ((M).entries[(size_t)(i) * (M).columns + (j)])

static Matrix zeros(int rows, int columns) {
    Matrix M = {rows, columns, calloc((size_t)rows * columns, sizeof(double))};
    if (!M.entries) exit(EXIT_FAILURE);
    return M;
}

/* A X + X A' + W = 0 as n^2 linear equations, by elimination with pivoting. Returns an error, or NULL. */
static const char *lyapunov(Matrix A, Matrix W, Matrix X) {
    int n = A.rows, size = n * n;
    Matrix system = zeros(size, size + 1);
    for (int i = 0; i < n; i++)
        for (int j = 0; j < n; j++) {
            for (int k = 0; k < n; k++) {
                AT(system, i * n + j, k * n + j) += AT(A, i, k);
                AT(system, i * n + j, i * n + k) += AT(A, j, k);
            }
            AT(system, i * n + j, size) = -AT(W, i, j);
        }
    for (int column = 0; column < size; column++) {
        int pivot = column;
        for (int row = column; row < size; row++)
            if (fabs(AT(system, row, column)) > fabs(AT(system, pivot, column))) pivot = row;
        if (AT(system, pivot, column) == 0) {
            free(system.entries);
            return "the equation is singular";
        }
        for (int j = column; j <= size; j++) {
            double kept = AT(system, column, j);
            AT(system, column, j) = AT(system, pivot, j);
            AT(system, pivot, j) = kept;
        }
        for (int row = column + 1; row < size; row++) {
            double factor = AT(system, row, column) / AT(system, column, column);
            for (int j = column; j <= size; j++) AT(system, row, j) -= factor * AT(system, column, j);
        }
    }
    for (int row = size - 1; row >= 0; row--) {
        double rest = AT(system, row, size);
        for (int j = row + 1; j < size; j++) rest -= AT(system, row, j) * X.entries[j];
        X.entries[row] = rest / AT(system, row, row);
    }
    free(system.entries);
    return NULL;
}

/* Row i of M, times x. */
static double row_times(Matrix M, int i, const double *x) {
    double sum = 0;
    for (int j = 0; j < M.columns; j++) sum += AT(M, i, j) * x[j];
    return sum;
}

static double lqr_cost(Matrix A, Matrix B, Matrix Q, Matrix R, long horizon, Matrix states, Matrix K) {
    int n = A.rows, m = K.rows;
    double cost = 0, x[n], next[n], u[m];
    for (int s = 0; s < states.rows; s++) {
        memcpy(x, &AT(states, s, 0), sizeof x);
        for (long h = 0; h <= horizon; h++) {
            double stage = 0;
            for (int i = 0; i < m; i++) u[i] = row_times(K, i, x);
            for (int i = 0; i < m; i++) stage += u[i] * row_times(R, i, u);
            for (int i = 0; i < n; i++) stage += x[i] * row_times(Q, i, x);
            for (int i = 0; i < n; i++) next[i] = row_times(A, i, x) + row_times(B, i, u);
            memcpy(x, next, sizeof x);
            cost += stage;
        }
    }
    return cost / states.rows;
}

/* Fills in the results and returns how many, or 0 for a case that is not supported, or sets *error. */
static int evaluate(const char *name, Matrix *in, Matrix *out, const char **error) {
    if (strcmp(name, "lyapunov") == 0) {
        out[0] = zeros(in[0].rows, in[0].rows);
        *error = lyapunov(in[0], in[1], out[0]);
        return 1;
    }
    if (strcmp(name, "lqr_cost") == 0) {
        out[0] = zeros(1, 1);
        AT(out[0], 0, 0) = lqr_cost(in[0], in[1], in[2], in[3], (long)AT(in[4], 0, 0), in[5], in[6]);
        return 1;
    }
    return 0;
}

/* Nothing below needs to change. */

/* Reads matrices up to the end of the line. */
static int read_matrices(Matrix *in) {
    int count = 0, rows, columns;
    while (getchar() == ' ') {
        if (count == MOST_MATRICES || scanf("%d %d", &rows, &columns) != 2) exit(EXIT_FAILURE);
        in[count] = zeros(rows, columns);
        for (int i = 0; i < rows * columns; i++)
            if (scanf("%lf", &in[count].entries[i]) != 1) exit(EXIT_FAILURE);
        count++;
    }
    return count;
}

static void answer(long sequence, const char *name) {
    Matrix in[MOST_MATRICES], out[MOST_RESULTS];
    const char *error = NULL;
    int arguments = read_matrices(in), results = evaluate(name, in, out, &error);
    if (error) {
        printf("@lqcert %ld error %s", sequence, error);
    } else {
        printf("@lqcert %ld %s", sequence, results ? "ok" : "unsupported");
        for (int r = 0; r < results; r++) {
            printf(" %d %d", out[r].rows, out[r].columns);
            for (int i = 0; i < out[r].rows * out[r].columns; i++) printf(" %.17g", out[r].entries[i]);
        }
    }
    while (arguments--) free(in[arguments].entries);
    while (results--) free(out[results].entries);
}

int main(void) {
    long sequence;
    int version;
    char name[64];
    while (scanf("%ld %63s", &sequence, name) == 2) {
        if (strcmp(name, "hello") != 0)
            answer(sequence, name);
        else if (scanf("%d", &version) == 1)
            printf("@lqcert %ld %s", sequence, HANDSHAKE);
        putchar('\n');
        fflush(stdout);
    }
    return 0;
}
