#include "command/operation.h"

#include "ops/operations.h"

#include <stdio.h>
#include <string.h>

const Operation operations[] = {
    {OP_CHOLESKY, "cholesky", "A", 1, run_cholesky, "factor a positive definite matrix as A = U^H U",
     "Writes /U, or /L with --lower, and reports the log-determinant and the reciprocal condition number. "
     "`solve` takes the file in place of A.",
     .examples = {"echelon cholesky gen:spd:4", "echelon cholesky cov.h5:/K --shift 1e-6 -o factor.h5",
                  "mpirun -n 4 echelon cholesky stiffness.mtx --lower -o factor.h5"}},
    {OP_LU, "lu", "A", 1, run_lu, "factor any matrix as A[permutation] = L U",
     "Uses partial pivoting. Writes /LU, where L's unit diagonal is implied, and /permutation, a row order "
     "counted from 0; the output must be HDF5. `solve` takes the file in place of A.",
     .examples = {"echelon lu gen:integers:4", "mpirun -n 4 echelon lu model.mat:A -o factor.h5"}},
    {OP_SOLVE, "solve", "A B", 2, run_solve, "solve A X = B, from A or from its stored factor",
     "B holds one right-hand side or many. A may be a file that `cholesky` or `lu` wrote. Writes /X.",
     .examples = {"echelon solve gen:spd:5 gen:ramp:5", "echelon solve factor.h5 cov.h5:/y -o alpha.h5",
                  "echelon solve A.csv demand.csv --scale -1 --shift 1 -o x.csv"}},
    {OP_INVERSE, "inverse", "A", 1, run_inverse, "invert a matrix, or the one behind a stored factor",
     "Writes /inverse, or only /diagonal with --diagonal. To solve a system, `solve` is faster and more "
     "accurate.",
     .examples = {"echelon inverse gen:hilbert:4",
                  "echelon inverse cov.h5:/K --spd --diagonal -o precision.npy"}},
    {OP_REF, "ref", "A", 1, run_ref, "row echelon form and rank",
     "Uses partial pivoting; the pivots keep their values. Writes /R and /pivot_columns, counted from 0.",
     .examples = {"echelon ref gen:integers:3x5", "echelon ref design.csv --tolerance 1e-8 -o form.h5"}},
    {OP_RREF, "rref", "A", 1, run_rref, "reduced row echelon form and rank",
     "The pivots are exactly 1 and the rest of their columns exactly 0. Writes /R and /pivot_columns, "
     "counted from 0.",
     .examples = {"echelon rref gen:integers:3x4", "echelon rref augmented.csv -o reduced.csv"}},
    {OP_DFT, "dft", "X", 1, run_dft, "discrete Fourier transform of any length",
     "Follows NumPy's conventions. A vector is one signal, and a matrix by default one signal per row. "
     "Writes /Y, complex and shaped like X.",
     .examples = {"echelon dft gen:ramp:8", "echelon dft readings.csv:level -o spectrum.npy",
                  "echelon dft image.h5 --axis both --inverse -o back.h5"}},
    {OP_EIGEN, "eigen", "A", 1, run_eigen, "the eigenvalue of largest modulus, and its vector",
     "Writes /eigenvalue and /eigenvector, which has 2-norm 1. With --transpose the vector is the left one. "
     "With --count, for a Hermitian matrix, writes /eigenvalues and the orthonormal columns of "
     "/eigenvectors.",
     .examples = {"echelon eigen gen:hilbert:128", "echelon eigen gen:hilbert:128 --count 4",
                  "echelon eigen chain.csv --transpose -o stationary.h5"}},
    {OP_MULTIPLY, "multiply", "A B", 2, run_multiply, "the matrix product A B",
     "Takes any shapes that fit. Writes /C, a vector if B is one.",
     .examples = {"echelon multiply gen:hilbert:4 gen:ramp:4",
                  "echelon multiply X.csv y.csv --transpose -o Xty.h5"}},
    {OP_GRAM, "gram", "X", 1, run_gram, "the product X X^H, in half the work",
     "Writes /G, which is exactly Hermitian. For a real X, --transpose gives X^T X.",
     .examples = {"echelon gram gen:integers:3x5", "echelon gram markers.csv --center -o relationship.h5"}},
    {OP_KERNEL, "kernel", "KIND X [Y]", 2, run_kernel, "the covariance matrix of points",
     "KIND is gaussian, exponential, matern32 or matern52. Each row of X and Y is a point, and a vector is "
     "points "
     "on a line. Writes /K, with a row for each point of X and a column for each of Y, or of X again. "
     "--shift and "
     "--add-diagonal apply to K. With --keep only the points are stored.",
     .examples = {"echelon kernel gaussian gen:ramp:4 --length 2",
                  "echelon kernel matern32 wells.csv:x,y --length 250 --variance 0.8 -o K.h5"},
     .optional_operands = 1},
    {OP_GENERATE, "generate", "KIND SIZE", 2, run_convert, "make a test matrix",
     "KIND is random, normal, integers, spd, identity, hilbert, ramp or fourier, and SIZE is N or MxN. "
     "Writes /A, "
     "with the same bits as the operand gen:KIND:SIZE.",
     .examples = {"echelon generate hilbert 4",
                  "echelon generate random 1000x200 --type complex64 --seed 7 -o a.npy"}},
    {OP_CONVERT, "convert", "A", 1, run_convert, "rewrite a matrix in another format or type", "Writes /A.",
     .examples = {"echelon convert stiffness.mtx.gz -o stiffness.h5",
                  "echelon convert factor.h5:/U --type float32 -o U.npy"}},
    {OP_RUN, "run", "FILE.job", 1, NULL, "run the steps of a job file",
     "A job file has one command per line, as typed after `echelon`, with shell-like quotes, # comments and "
     "\\ continuation. Every line is checked before the first runs. Options that steps also take are their "
     "defaults.",
     .examples = {"echelon run kriging.job",
                  "mpirun -n 4 echelon run kriging.job --resume --report run.json"}},
    {OP_INSPECT, "inspect", "FILE", 1, NULL, "list the matrices in a file",
     "Shows each one's name, shape, type, writer and storage order.",
     .examples = {"echelon inspect model.mat"}},
    {OP_DEVICES, "devices", "", 0, NULL, "list the OpenCL devices, and each rank's choice",
     "Run it under the launcher and with the --device that the real job will have.",
     .examples = {"echelon devices", "mpirun -n 4 echelon devices --device gpu"}},
    {OP_REPORT, "report", "R.json...", ONE_OR_MORE, NULL, "draw a page of charts from reports",
     "Writes one self-contained HTML page: time by phase and rank and, given several runs, rate against "
     "size and speed-up against ranks.",
     .examples = {"echelon report run.json -o run.html", "echelon report ranks-*.json -o scaling.html"}},
    {0}};

const Operation *operation_named(const char *name)
{
    for (const Operation *operation = operations; operation->name; operation++)
        if (strcmp(operation->name, name) == 0)
            return operation;
    return NULL;
}

void operation_list(unsigned set, char *text, size_t size)
{
    const char *separator = "";
    text[0] = '\0';
    for (const Operation *operation = operations; operation->name; operation++) {
        if (!(set & operation->id))
            continue;
        const size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s", separator, operation->name);
        set &= ~(unsigned)operation->id;
        separator = set & (set - 1) ? ", " : " and ";
    }
}
