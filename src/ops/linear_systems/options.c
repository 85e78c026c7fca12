#include "ops/linear_systems/options.h"

const Option option_spd = {
    "spd", VALUE_NONE, NULL, SETTING(spd),
    .help = "The matrix is Hermitian positive definite: go through Cholesky, in half the work."};
const Option option_jitter = {
    "jitter", VALUE_NONE, NULL, SETTING(jitter),
    .help = "When Cholesky fails, retry with a growing shift of the diagonal, and say which was used."};
const Option option_force = {"force", VALUE_NONE, NULL, SETTING(force),
                             .help =
                                 "Write the result although the matrix is singular to working precision."};

Status jitter_check_settings(Fault *fault, Settings *settings)
{
    if (settings->jitter && !settings->spd)
        return fault_set(fault, STATUS_USAGE, "--jitter retries a Cholesky factorization; add --spd");
    return STATUS_OK;
}
