/* Trying again: with a growing shift under --jitter, and with the other strategies of elimination. */
#pragma once

#include "ops/linear_systems/system.h"

/* One try, from the prepared system to a checked result. Where `must_pass` is set, a result that would fail
 * its check is STATUS_CHECK_FAILED even under --verify off. */
typedef Status (*Attempt)(void *state, bool must_pass);

/* Collective. Prepares the system and makes the attempt; for a Hermitian one under --jitter, until its factor
 * is usable. */
Status attempt_with_jitter(System *system, Attempt attempt, void *state);
/* Collective. The same; a square general matrix that seems singular, or whose result fails its check, gets
 * the other strategies first. */
Status attempt_every_way(System *system, Attempt attempt, void *state);
