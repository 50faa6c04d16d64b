// A row index of type INDEX_TYPE, or -1 unless it is in 0..limit-1.
FN int load_index(ptr indices, int i, int limit) {
    ptr p = advance(indices, i, 1, SIZE_OF(INDEX_TYPE));
    int index = load_int(p, 0);
#if INDEX_TYPE == I64
    index = load_int(p, 1) == 0 ? index : -1;
#endif
    return index >= 0 && index < limit ? index : -1;
}
