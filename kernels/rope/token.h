// Finds a head in the tensors that rope reads. Include this after rope/head.h and common/image.h.
#include "rope/c4.h"

// One token of a tensor, and the stride of its heads or blocks.
STRUCT(Token) {
    ptr start;
    int stride;
};

FN Token token_of(ptr start, int stride) {
    Token token;
    token.start = start;
    token.stride = stride;
    return token;
}

FN Token token_if(bool wanted, Token token, Token other) {
    return token_of(wanted ? token.start : other.start, wanted ? token.stride : other.stride);
}

FN ptr head_at(Token token, int head, int type) {
    return advance(token.start, head, token.stride, SIZE_OF(type));
}

FN RawShare load_head(Token source, int head, Share share, int type) {
#if C4_INPUTS
    return load_c4_share(source.start, source.stride, head * share.width, share, type);
#else
    return load_share(head_at(source, head, type), share, type);
#endif
}
