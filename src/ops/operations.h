/* The operations, each from its sources to a sink. All are collective, and start from a zeroed
 * Outcome. On return the profile's STAGE_COMPUTE holds one computation: with --repeat, the median. */
#pragma once

#include "ops/settings.h"
#include "runtime/context.h"

Status run_cholesky(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_lu(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_solve(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_inverse(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_ref(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_rref(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_dft(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_eigen(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_multiply(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_gram(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
/* A sink that keeps the result (operand/kept.h) gets only the points. */
Status run_kernel(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
Status run_convert(Context *cx, const Settings *settings, const Operands *operands, Outcome *outcome);
