/* Whether the entries of a scaled matrix are of like size. Only then is a small normwise error, which is all
 * that integer products and an unrefined solve promise, as good as a small error in each entry. */
#pragma once

#include "matrix/survey.h"
#include "ops/linear_systems/system.h"

/* The extremes among the rows, or the columns, that this rank has seen. */
typedef struct {
    Index length;
    int second_bin, quartile_bin;
    bool is_unlike;
    double floors[HISTOGRAM_BINS];
    Histograms histograms;
} Spread;

typedef struct {
    Spread spreads[2];
    int count;
    bool is_certain, is_even; /* the census has shown them to be alike */
} LikeSizes;

/* Collective. Writes up to two questions for a survey of the scaled A, and says how many; none if its census
 * settles the matter, or nothing depends on it. `largest` is its largest modulus, to within a factor of two.
 */
int like_sizes_ask(const System *system, const Census *census, double largest, LikeSizes *test,
                   Question *questions);
/* Collective; after that survey. Sets are_alike and are_even, and without the first turns `auto` native. */
void like_sizes_conclude(System *system, const LikeSizes *test);

/* Factors lack A, so square ones keep the answer in a dataset. Returns how many it wrote. */
int like_sizes_note(const System *system, Dataset *datasets);
/* Collective. Whether the factors that are the first operand have it, and whether it says yes. */
bool like_sizes_have_note(Task *task);
bool like_sizes_are_noted(Task *task);
