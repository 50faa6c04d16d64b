// Up to four linears of one x in one launch. Each has a run of the workgroups, and goes through the instance
// of a product kernel that is compiled for its format, with that kernel's arguments in an `Own`.
STRUCT(Own) {
    ptr x;
    ptr gamma;
    ptr w;
    ptr bias;
    ptr result;
    ptr partials;
    ptr counters;
    int blocks;
    int whole;
    int run;
    int span;
    int m;
    int n;
    int x_stride;
    int result_stride;
    int group;
};

// The instances have the same shared arrays.
#include "instance 0"
#undef DECLARE
#define DECLARE(arrays)
#include "instance 1"
#include "instance 2"
#include "instance 3"

#define TAKE_PART(i)                                                                                         \
    if (LAUNCH_GROUP >= LAUNCH.values_##i[0]) {                                                              \
        instance = INSTANCE_OF_##i;                                                                          \
        first_group = LAUNCH.values_##i[0];                                                                  \
        own.w = LAUNCH.w_##i;                                                                                \
        own.bias = LAUNCH.BIAS_OF_##i;                                                                       \
        own.result = LAUNCH.result_##i;                                                                      \
        own.blocks = LAUNCH.values_##i[1];                                                                   \
        own.n = LAUNCH.values_##i[2];                                                                        \
        own.result_stride = LAUNCH.values_##i[3];                                                            \
    }

// PoCL 3.1 miscompiles a branch with barriers in it, unless barriers also stand on both sides of its ends.
#define RUN_INSTANCE(i)                                                                                      \
    sync();                                                                                                  \
    if (instance == i) {                                                                                     \
        sync();                                                                                              \
        instance_##i(PASS_AS(own));                                                                          \
        sync();                                                                                              \
    }                                                                                                        \
    sync();

LAUNCH_KERNEL {
    Own own;
    int instance = 0;
    int first_group = 0;
    TAKE_PART(0)
    TAKE_PART(1)
#if HAS_PART_2
    TAKE_PART(2)
#endif
#if HAS_PART_3
    TAKE_PART(3)
#endif
    own.group = LAUNCH_GROUP - first_group;
    own.x = LAUNCH.x;
    own.run = LAUNCH.run;
    own.whole = own.run == 0 ? own.blocks : 0;
    own.span = LAUNCH.span;
    own.m = LAUNCH.m;
    own.x_stride = LAUNCH.x_stride;
#if HAS_NORM
    own.gamma = LAUNCH.gamma;
#endif
#if SPLITS
    own.partials = skip(LAUNCH.partials, first_group * GROUP_PARTIAL_BYTES);
    own.counters = skip(LAUNCH.counters, 4 * first_group);
#endif

    RUN_INSTANCE(0)
#if INSTANCES > 1
    RUN_INSTANCE(1)
#endif
#if INSTANCES > 2
    RUN_INSTANCE(2)
#endif
#if INSTANCES > 3
    RUN_INSTANCE(3)
#endif
}
