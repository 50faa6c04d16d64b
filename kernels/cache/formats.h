// The values of KV_FORMAT, in the order of KvFormat.
#define FLOATS 0
#define SCALED_INT8 1
#define SCALED_FP8 2
#define BLOCKS_Q8_0 3
#define BLOCKS_Q4_0 4
