/* A worker for `lqcert check --exec`, in C++11 with Eigen.
 * Put your own code in evaluate(), and list what it offers in HANDSHAKE.
 *
 *   c++ -I/usr/include/eigen3 -o worker worker.cpp && lqcert check --exec ./worker
 *
 * If your matrices have fixed sizes, add them to HANDSHAKE, as in n_states=4 n_measurements=2 n_inputs=1.
 * If they hold floats, add dtype=float32, and convert with .cast<float>() and .cast<double>().
 *
 * These functions can be offered. Their arguments arrive in this order:
 * @FUNCTIONS@
 */
#include <Eigen/Cholesky>
#include <Eigen/Core>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <vector>

using Matrix = Eigen::MatrixXd;
using Matrices = std::vector<Matrix>;

const char *const HANDSHAKE = "hello 1 kalman_predict kalman_update features=inputs,time_varying,missing,partly_missing";

struct KalmanFilter {
    Matrix x, P;

    void predict(const Matrix &A, const Matrix &B, const Matrix &W1, const Matrix &u) {
        x = A * x + B * u;
        P = A * P * A.transpose() + W1;
    }

    void update(const Matrix &C, const Matrix &W2, const Matrix &y) {
        Matrix CP = C * P;
        Eigen::LLT<Matrix> S(CP * C.transpose() + W2);
        if (S.info() != Eigen::Success) throw std::runtime_error("the innovation's covariance is not definite");
        Matrix L = S.solve(CP).transpose();
        Matrix kept = Matrix::Identity(P.rows(), P.rows()) - L * C;
        Matrix joseph = kept * P * kept.transpose() + L * W2 * L.transpose();
        x += L * (y - C * x);
        P = (joseph + joseph.transpose()) / 2;
    }
};

// Returns the results, or none for a case that is not supported. An exception is reported as an error.
Matrices evaluate(const std::string &name, const Matrices &in) {
    if (name == "kalman_predict") {
        KalmanFilter filter{in[3], in[4]};
        filter.predict(in[0], in[1], in[2], in[5]);
        return {filter.x, filter.P};
    }
    if (name == "kalman_update") {
        KalmanFilter filter{in[2], in[3]};
        filter.update(in[0], in[1], in[4]);
        return {filter.x, filter.P};
    }
    return {};
}

// Nothing below needs to change.

Matrices read_matrices(std::istream &request) {
    Matrices matrices;
    std::string word;
    for (int rows, columns; request >> rows >> columns;) {
        Matrix M(rows, columns);
        // A stream cannot read nan or inf as a number, and strtod can.
        for (int i = 0; i < rows * columns && request >> word; i++)
            M(i / columns, i % columns) = std::strtod(word.c_str(), nullptr);
        matrices.push_back(M);
    }
    return matrices;
}

std::string answer(const std::string &name, std::istream &request) {
    std::ostringstream reply;
    reply.precision(17);
    try {
        Matrices results = evaluate(name, read_matrices(request));
        reply << (results.empty() ? "unsupported" : "ok");
        for (const Matrix &M : results) {
            reply << ' ' << M.rows() << ' ' << M.cols();
            for (int i = 0; i < M.size(); i++) reply << ' ' << M(i / M.cols(), i % M.cols());
        }
    } catch (const std::exception &error) {
        return std::string("error ") + error.what();
    }
    return reply.str();
}

int main() {
    for (std::string line, number, name; std::getline(std::cin, line);) {
        std::istringstream request(line);
        request >> number >> name;
        std::string reply = name == "hello" ? HANDSHAKE : answer(name, request);
        std::cout << "@lqcert " << number << ' ' << reply << std::endl;
    }
}
