// How kernels that work row by row share out their threads. TEAM threads take one row, and a row's octets
// are cut into SEGMENTS runs, each for another workgroup.
#define ROW (GROUP / SEGMENTS * (THREADS / TEAM) + THREAD / TEAM)
#define FIRST_OCTET (GROUP % SEGMENTS * TEAM + THREAD % TEAM)
#define OCTETS CEIL_DIV(WIDTH, 8)
// Most rows of an odd width are unaligned, so there neighbouring threads do better to take neighbouring
// values.
#define SPREAD_COLUMN(octet, i) (((octet) * 8 + (i)) * TEAM + THREAD % TEAM)
#define EACH_OCTET(index) for (int index = FIRST_OCTET; index < OCTETS; index += TEAM * SEGMENTS)
