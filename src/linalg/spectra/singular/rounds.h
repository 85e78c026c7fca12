/* The rounds themselves, for this folder alone. A is overwritten. With probes no vectors are formed. The
 * values come nearly in order. */
#pragma once

#include "linalg/spectra/singular/singular.h"

Status rounds_run(Context *cx, Matrix A, Triples *triples, CarriedProbes *probes);
/* Local. Whether A is tall enough that a QR factorization beforehand saves work. */
bool rounds_start_with_triangle(Matrix A, bool has_vectors);
double rounds_bytes(Context *cx, Matrix A, bool has_vectors);
