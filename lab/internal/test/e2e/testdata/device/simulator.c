// The device in virtual time, by the protocol of docs/simulator.md.
#include "device.h"
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum { HELLO = 1, FRAME, GRANT, DONE, BYE, INBOX = 1024 };

struct header {
	uint32_t type, size;
	uint64_t time;
};

struct frame {
	picos ends;
	size_t size;
	uint8_t bytes[MAX_FRAME];
};

static FILE *in, *out;
static struct frame inbox[INBOX], leaving;
static unsigned head, tail;

static void say(int type, picos time, const void *body, size_t size) {
	fwrite(&(struct header){htole32(type), htole32(size), htole64(time)}, 16, 1, out);
	fwrite(body, 1, size, out);
	if (type != FRAME) fflush(out);
}

static struct header hear(uint8_t *body) {
	struct header h;
	if (fread(&h, 16, 1, in) != 1) die("rocelab left without a BYE");
	h = (struct header){le32toh(h.type), le32toh(h.size), le64toh(h.time)};
	if (h.size > MAX_FRAME || fread(body, 1, h.size, in) != h.size) die("a broken message of type %u", h.type);
	return h;
}

static void run_to(picos grant) {
	static picos now;
	for (;;) {
		for (; head != tail && inbox[head % INBOX].ends <= now; head++) nic_receive(now, inbox[head % INBOX].bytes, inbox[head % INBOX].size);
		if (leaving.size && leaving.ends <= now) {
			say(FRAME, now, leaving.bytes, leaving.size);
			leaving.size = 0;
		}
		picos next = NEVER;
		if (!leaving.size && (leaving.size = nic_transmit(now, leaving.bytes, &next))) leaving.ends = now + bit_times(8.0 * (leaving.size + 4));
		if (leaving.size) next = leaving.ends;
		if (head != tail && inbox[head % INBOX].ends < next) next = inbox[head % INBOX].ends;
		if (next > grant) return;
		now = next;
	}
}

void run_in_simulator(const char *path) {
	struct sockaddr_un address = {.sun_family = AF_UNIX};
	snprintf(address.sun_path, sizeof address.sun_path, "%s", path);
	int fd = socket(AF_UNIX, SOCK_STREAM, 0);
	for (int tries = 0; connect(fd, (struct sockaddr *)&address, sizeof address); usleep(5000))
		if (++tries == 6000) die("%s: %m", path);
	static char in_buffer[1 << 18], out_buffer[1 << 18];
	setvbuf(in = fdopen(fd, "r"), in_buffer, _IOFBF, sizeof in_buffer);
	setvbuf(out = fdopen(dup(fd), "w"), out_buffer, _IOFBF, sizeof out_buffer);

	say(HELLO, 0, "RLAB\1\0\0\0", 8);
	struct header h = hear(leaving.bytes);
	if (h.type != HELLO || h.size != 24 || memcmp(leaving.bytes, "RLAB\1\0\0\0", 8)) die("no HELLO of version 1");
	uint64_t rate;
	memcpy(&rate, leaving.bytes + 8, 8);
	set.rate = le64toh(rate);
	nic_start();

	// It holds rocelab to its side of the protocol.
	for (picos granted = 0, wire_free_at = 0;;) {
		struct frame *f = &inbox[tail % INBOX];
		h = hear(f->bytes);
		picos time = h.time;
		if (h.type == FRAME) {
			if (time < granted) die("a frame at %ld ps, after a grant up to %ld", time, granted);
			if (time + 1000 < wire_free_at) die("a frame at %ld ps, on a wire that is busy until %ld", time, wire_free_at);
			if (++tail - head == INBOX) die("too many frames in one grant");
			f->size = h.size;
			f->ends = time + bit_times(8.0 * (h.size + 4));
			wire_free_at = time + bit_times(8.0 * (h.size + 24));
		} else if (h.type == GRANT && time >= granted) {
			run_to(granted = time);
			say(DONE, granted, "", 0);
		} else if (h.type == BYE && !h.size) {
			return;
		} else {
			die("a message of type %u at %ld ps: %.*s", h.type, time, (int)h.size, f->bytes);
		}
	}
}
