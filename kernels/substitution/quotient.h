INLINE scalar quotient(scalar a, scalar divisor, scalar reciprocal)
{
    const scalar estimate = multiply(a, reciprocal);
    return multiply_add(multiply_add(-estimate, divisor, a), reciprocal, estimate);
}
