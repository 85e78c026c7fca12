/* Seeded numbers that are the same on every rank and machine. */
#pragma once

#include <stdint.h>

#define RANDOM_STEP UINT64_C(0x9e3779b97f4a7c15)

/* SplitMix64's output function, which is one to one. */
static inline uint64_t random_mix(uint64_t bits)
{
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Number `at` of the SplitMix64 stream that `seed` picks, in [0, 1). */
static inline double random_fraction(uint64_t seed, uint64_t at)
{
    return (double)(random_mix(seed * 0xd1342543de82ef95 + (at + 1) * RANDOM_STEP) >> 11) * 0x1p-53;
}
