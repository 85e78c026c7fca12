/* A GPU's transforms of rows whose length is a power of two, in one to three passes over them. The first and
 * the last pass can take the sums of the check as they go. */
#pragma once

#include "local/fourier/fft.h"
#include "local/fourier/tally.h"
#include "local/proof.h"

extern const KnownProblems stockham_problems;

bool stockham_takes(const Queue *queue, Index length);
/* A bound on a plan's memory, beside the copy of the rows that a second pass needs. */
double stockham_bytes(const Queue *queue, ScalarType type, double entries);

/* For dense views of this shape that start their buffers. NULL after a fault; the other calls accept that. */
Stockham *stockham_create(Queue *queue, View rows, FftSense sense);
void stockham_destroy(Stockham *plan);
/* `tally` may be NULL, which changes no bit of the spectra. */
void stockham_run(Stockham *plan, View rows, const Tally *tally);
/* Of the last run, which had a tally. It waits. */
Tallied stockham_tallied(Stockham *plan);

/* For the known problems: in more passes than the length needs. Each must get 6 bits of it. */
Stockham *stockham_create_split(Queue *queue, View rows, FftSense sense, int passes);
