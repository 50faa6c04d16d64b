// Softmax-weighted sums over some of the keys, and how two of them are joined.

// Scores are kept in powers of two, except with NATURAL_SCORES: a mask's most negative floats would overflow.
#if NATURAL_SCORES
#define SCORE_UNIT 1.0f
#define weight_of(difference) fast_exp2((difference) * LOG2_E)
#else
#define SCORE_UNIT LOG2_E
#define weight_of fast_exp2
#endif

// What to subtract from scores whose maximum is `top`. It is finite even if nothing is visible yet.
FN float shift_for(float top) { return top == MINUS_INFINITY ? 0.0f : top; }

// One octet of one row: `sums` weighs values by weight_of(score - top), and `total` sums those weights.
STRUCT(Weighted) {
    Octet sums;
    float top;
    float total;
};

FN Weighted weighted(Octet sums, float top, float total) {
    Weighted made;
    made.sums = sums;
    made.top = top;
    made.total = total;
    return made;
}

FN Weighted nothing_under(float top) { return weighted(octet_of(0.0f), top, 0.0f); }

// For a part whose maximum is no higher.
FN Weighted plus_part(Weighted all, Weighted part) {
    float factor = weight_of(part.top - shift_for(all.top));
    EACH(i, 8) { all.sums.at[i] += part.sums.at[i] * factor; }
    all.total += part.total * factor;
    return all;
}

FN Weighted merged(Weighted a, Weighted b) {
    return plus_part(plus_part(nothing_under(fmax(a.top, b.top)), a), b);
}

FN Octet mean_of(Weighted all) {
    float factor = 1.0f / all.total;
    EACH(i, 8) { all.sums.at[i] = all.total == 0.0f ? 0.0f : all.sums.at[i] * factor; }
    return all.sums;
}

FN float log_sum_exp(Weighted all) {
    return all.total == 0.0f ? MINUS_INFINITY : all.top / SCORE_UNIT + log2(all.total) / LOG2_E;
}
