/* What the surveys of a spectrum share: random signs, and lists of peaks. */

/* A bit for each probe, and more. */
INLINE uint signs_of(long line, long seed)
{
    ulong bits = ((ulong)line + 1) * 0x9e3779b97f4a7c15UL + (ulong)seed;
    bits = (bits ^ bits >> 31) * 0xbf58476d1ce4e5b9UL;
    return (bits ^ bits >> 29) * 0x94d049bb133111ebUL >> 32;
}

INLINE scalar add_signed(scalar sum, scalar term, uint signs, int probe)
{
    const real sign = signs >> probe & 1 ? 1 : -1;
    return make_scalar(fma(sign, term.x, sum.x), fma(sign, term.y, sum.y));
}

typedef struct {
    real size;
    long place;
} Peak;

INLINE void admit(Peak best[SPECTRUM_PEAKS], Peak peak)
{
    EACH (at, SPECTRUM_PEAKS) {
        const Peak held = best[at];
        if (peak.size > held.size || (peak.size == held.size && peak.place < held.place)) {
            best[at] = peak;
            peak = held;
        }
    }
}
