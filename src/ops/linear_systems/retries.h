/* When a linear system is worth another attempt (ops/attempts.h). The first two are a Factorization's
 * `review`. */
#pragma once

#include "ops/linear_systems/system.h"

/* Under --jitter, with a growing shift until the factor is usable. */
Status retry_with_jitter(System *system, Status status);
/* If the matrix seems singular or the result fails its check, with the other pivot search, and then with both
 * under the other scalings. */
Status retry_other_variants(System *system, Status status);

/* Local. Whether a result must be checked even under --verify off, since a variant may yet do better. */
bool system_may_retry(const System *system);
/* For factors with a `failed_minor`. */
Status refuse_indefinite(System *system);
