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

FN Weighted merged(Weighted a, Weighted b) {
    float top = fmax(a.top, b.top);
    float a_factor = weight_of(a.top - shift_for(top));
    float b_factor = weight_of(b.top - shift_for(top));
    EACH(i, 8) { a.sums.at[i] = a.sums.at[i] * a_factor + b.sums.at[i] * b_factor; }
    a.total = a.total * a_factor + b.total * b_factor;
    a.top = top;
    return a;
}

FN Weighted weighted(Octet sums, float top, float total) {
    Weighted made;
    made.sums = sums;
    made.top = top;
    made.total = total;
    return made;
}

FN Octet mean_of(Weighted all) {
    float factor = 1.0f / all.total;
    EACH(i, 8) { all.sums.at[i] = all.total == 0.0f ? 0.0f : all.sums.at[i] * factor; }
    return all.sums;
}

FN float log_sum_exp(Weighted all) {
    return all.total == 0.0f ? MINUS_INFINITY : all.top / SCORE_UNIT + log2(all.total) / LOG2_E;
}
