/* Rounding errors are relative to the norm, and can swamp the eigenvalues of a badly scaled matrix. D^-1 A D
 * has the same ones, and the least norm when each row is as long as its column. Osborne's step towards that
 * is taken for all rows at once, at half its length, which always lessens the norm. Along a chain of N rows
 * it would take N^2 rounds; Nesterov's momentum makes that N. */
#include "linalg/spectra/solver.h"

enum {
    ROUNDS_PER_ROW = 6,
    LEAST_ROUND_LIMIT = 200,
    LEAST_SPREAD = 3,  /* in bits: grades that differ by less are not worth the slower product */
    GRADE_LIMIT = 6500 /* in bits: the squares of graded entries stay in WideReal's range */
};

static WideReal power_of_two(double logarithm)
{
    const double kept = fmax(fmin(logarithm, GRADE_LIMIT), -GRADE_LIMIT), whole = floor(kept);
    return ldexpl(exp2(kept - whole), (int)whole);
}

static double logarithm_of(WideReal value)
{
    int exponent = 0;
    const double fraction = (double)frexpl(value, &exponent);
    return exponent + log2(fraction);
}

/* Osborne's step is a quarter of the logarithm of a row's squares over its column's. Returns the least number
 * of entries that carry a row's weight. */
static double find_steps(Solver *solver, const double *logarithms, double *steps)
{
    const bool *has_row = solver->block.has_row;
    Operator *op = solver->op;
    for (Index i = 0; i < op->order; i++)
        solver->wide[i] = has_row[i] ? power_of_two(logarithms[i]) : 0;
    operator_sum_terms(op, FOR_ROWS, solver->wide, has_row);
    double breadth = INFINITY;
    for (Index i = 0; i < op->order; i++) {
        if (has_row[i])
            breadth = fmin(breadth, (double)(wide_square(op->terms[i].off_diagonal) / op->terms[i].squares));
        steps[i] = has_row[i] ? logarithm_of(op->terms[i].squares) : 0;
        solver->wide[i] = has_row[i] ? 1 / creall(solver->wide[i]) : 0;
    }
    operator_sum_terms(op, FOR_COLUMNS, solver->wide, has_row);
    for (Index i = 0; i < op->order; i++) {
        const double step =
            has_row[i] ? (steps[i] - logarithm_of(op->terms[i].squares)) / 8 - logarithms[i] / 2 : 0;
        steps[i] = isfinite(step) ? step : 0;
    }
    return breadth;
}

Status eigen_balance(Solver *solver)
{
    const Index order = solver->op->order, rows = solver->block.order;
    double *settled = solver->reals[0], *ahead = solver->reals[1], *steps = solver->reals[2];
    for (Index i = 0; i < order; i++)
        settled[i] = ahead[i] = 0;
    for (Index round = 0, run = 0; round < LEAST_ROUND_LIMIT + ROUNDS_PER_ROW * rows; round++) {
        const double longest_chain = fmax((double)rows / find_steps(solver, ahead, steps), 8);
        TRY(agree_to_go_on(solver->cx));
        double speed = 0, agreement = 0;
        for (Index i = 0; i < order; i++) {
            const double move = ahead[i] + steps[i] - settled[i];
            speed = fmax(speed, fmax(fabs(move), fabs(steps[i])));
            agreement += steps[i] * move;
        }
        run = agreement < 0 ? 0 : run + 1;
        for (Index i = 0; i < order; i++) {
            const double next = ahead[i] + steps[i];
            ahead[i] = next + (double)run / (double)(run + 3) * (next - settled[i]);
            settled[i] = next;
        }
        if (speed * longest_chain < 0.25) /* no grade would move far while news crosses that chain */
            break;
    }
    return eigen_take_grades(solver, settled);
}

Status eigen_take_grades(Solver *solver, const double *logarithms)
{
    Operator *op = solver->op;
    Block *block = &solver->block;
    double low = INFINITY, high = -INFINITY;
    for (Index i = 0; i < op->order; i++) {
        low = block->has_row[i] ? fmin(low, logarithms[i]) : low;
        high = block->has_row[i] ? fmax(high, logarithms[i]) : high;
    }
    for (Index i = 0; i < op->order; i++) {
        const double centred = high - low < LEAST_SPREAD ? 0 : round(logarithms[i] - (low + high) / 2);
        solver->wide[i] = block->grades[i] = block->has_row[i] ? power_of_two(centred) : 0;
    }
    operator_sum_terms(op, FOR_ROWS, solver->wide, block->has_row);
    WideReal square = 0;
    for (Index i = 0; i < op->order; i++)
        if (block->has_row[i])
            square +=
                op->terms[i].squares / (block->grades[i] * block->grades[i]) + wide_square(op->diagonal[i]);
    block->exponent = safe_exponent(sqrtl(square));
    block->norm = (double)ldexpl(sqrtl(square), -block->exponent);
    operator_grade(op, block->grades, block->exponent);
    return agree(solver->cx);
}
