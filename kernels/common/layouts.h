// How the channels of a row or a pixel lie.
#define STRIDED 0
#define CHANNELS_LAST 1
#define PLANES 2
#define BLOCKS 3
