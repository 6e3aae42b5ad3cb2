// Connects a simulation to 'rocelab check-nic --simulator'; see docs/simulator.md.
// Compile rocelab.c with it, as C or as C++. Every function can be imported through DPI.
// Times are picoseconds of simulated time, and never go back.
#ifndef ROCELAB_H
#define ROCELAB_H
#ifdef __cplusplus
extern "C" {
#endif

enum { ROCELAB_MAX_FRAME = 16384 };
typedef struct rocelab rocelab;

// Waits up to 30 s for rocelab to listen. If that fails, rocelab_error says why and rocelab_advance returns 0.
rocelab *rocelab_connect(const char *socket_path);
void rocelab_close(rocelab *link);

unsigned long long rocelab_rate_bps(rocelab *link);
unsigned long long rocelab_delay_ps(rocelab *link);

// Call this whenever time has moved, before anything below. It blocks until the design may run at
// that time and returns 1. It returns 0 when the test is over or has broken off.
int rocelab_advance(rocelab *link, unsigned long long now);
// Why it broke off, or "".
const char *rocelab_error(rocelab *link);

// Moves on to the next frame that has begun to arrive, and returns its size, or 0 if there is none.
int rocelab_receive(rocelab *link);
// Copies the next bytes of that frame. Beyond its end they are zero.
void rocelab_read(rocelab *link, void *bytes, int count);

// Adds bytes to the frame that is leaving the design, from its destination MAC on, without the FCS.
void rocelab_write(rocelab *link, const void *bytes, int count);
// Says that its last bit has just left.
void rocelab_send(rocelab *link);

#ifdef __cplusplus
}
#endif
#endif
