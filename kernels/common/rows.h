// How kernels that work row by row share out their threads. TEAM threads take one row, and a row's octets
// are cut into SEGMENTS runs, each for another workgroup.
#define ROW (GROUP / SEGMENTS * (THREADS / TEAM) + THREAD / TEAM)
#define FIRST_OCTET (GROUP % SEGMENTS * TEAM + THREAD % TEAM)
#define OCTETS CEIL_DIV(WIDTH, 8)
#define EACH_OCTET(index) for (int index = FIRST_OCTET; index < OCTETS; index += TEAM * SEGMENTS)
