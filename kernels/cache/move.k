// Copies rows in every plane of [planes, rows, words]. The moves form chains, of which the first has had
// `chain_done` made already. A thread takes one word of one plane through a whole chain in order, so a move
// may overwrite a row that an earlier move of its chain has read.
DECLARE(NO_SHARED)

#define IN_FLIGHT 8

KERNEL {
    int columns = args.planes * args.words;
    int groups = CEIL_DIV(columns, THREADS);
    int column = GROUP % groups * THREADS + THREAD;
    if (column >= columns) {
        return;
    }
    int plane = column / args.words;
    int word = column % args.words;
    ptr source = advance(args.source, plane, args.source_rows * args.words, 4);
    ptr target = advance(args.target, plane, args.target_rows * args.words, 4);

    int start = GROUP / groups * args.chain - args.chain_done;
    int end = min(start + args.chain, args.count);
    for (int first = max(start, 0); first < end; first += IN_FLIGHT) {
        u32 held[IN_FLIGHT];
        int rows[IN_FLIGHT];
        EACH(i, IN_FLIGHT) {
            u32x2 move = load_u32x2(args.moves, min(first + i, end - 1));
            held[i] = load_u32(advance(source, to_int(move.x), args.words, 4), word);
            rows[i] = to_int(move.y);
        }
        // Past the end, the last move is made again.
        EACH(i, IN_FLIGHT) { store_u32(advance(target, rows[i], args.words, 4), word, held[i]); }
    }
}
