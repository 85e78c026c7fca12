/* Seeded numbers that are the same on every rank and machine. */
#pragma once

#include <stdint.h>

/* Number `at` of the SplitMix64 stream that `seed` picks, in [0, 1). */
static inline double random_fraction(uint64_t seed, uint64_t at)
{
    uint64_t bits = seed * 0xd1342543de82ef95 + (at + 1) * 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-53;
}
