#define _POSIX_C_SOURCE 200809L
#include "rocelab.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <time.h>
#include <unistd.h>

enum { HELLO = 1, FRAME, GRANT, DONE, BYE, HEADER = 16 };
static const char greeting[] = "RLAB\1\0\0\0";

struct message {
	struct message *next;
	unsigned long long time;
	int type, size;
	unsigned char *body;
};

struct rocelab {
	int socket, over, read, written;
	FILE *in;
	unsigned long long rate, delay, now, grant;
	struct message *first, *last, *current; // frames to come, and the one being read
	unsigned char leaving[HEADER + ROCELAB_MAX_FRAME];
	char error[512];
};

static void fail(rocelab *link, const char *what, const char *why) {
	if (!link->over) snprintf(link->error, sizeof link->error, "%s: %s", what, why);
	link->over = 1;
}

static void *allocate(size_t size) {
	void *memory = calloc(1, size);
	if (!memory) abort();
	return memory;
}

static unsigned long long get(const unsigned char *at, int bytes) {
	unsigned long long value = 0;
	while (bytes--) value = value << 8 | at[bytes];
	return value;
}

static void put(unsigned char *at, int bytes, unsigned long long value) {
	for (; bytes--; value >>= 8) *at++ = (unsigned char)value;
}

// The body is in place behind the room for the header. If rocelab has gone, the next read learns why.
static void say(rocelab *link, unsigned char *message, int type, unsigned long long time, int size) {
	put(message, 4, type);
	put(message + 4, 4, size);
	put(message + 8, 8, time);
	for (size += HEADER; size && !link->over;) {
		ssize_t sent = send(link->socket, message, size, MSG_NOSIGNAL);
		if (sent < 0 && errno != EINTR) return;
		if (sent > 0) message += sent, size -= (int)sent;
	}
}

// Returns NULL at the end.
static struct message *hear(rocelab *link) {
	unsigned char header[HEADER];
	if (fread(header, HEADER, 1, link->in) == 1 && get(header + 4, 4) <= ROCELAB_MAX_FRAME) {
		size_t size = get(header + 4, 4);
		struct message *m = (struct message *)allocate(sizeof *m + size + 1);
		m->type = (int)get(header, 4);
		m->size = (int)size;
		m->time = get(header + 8, 8);
		m->body = (unsigned char *)(m + 1);
		if (fread(m->body, 1, size, link->in) == size) {
			if (m->type != BYE) return m;
			if (size) fail(link, "rocelab broke off", (const char *)m->body);
			link->over = 1;
		}
		free(m);
	}
	fail(link, "the connection ended without a BYE", "see what rocelab printed");
	return NULL;
}

static int dial(const char *path) {
	struct sockaddr_un address;
	memset(&address, 0, sizeof address);
	address.sun_family = AF_UNIX;
	if (strlen(path) >= sizeof address.sun_path) return errno = ENAMETOOLONG, -1;
	strcpy(address.sun_path, path);
	for (int tries = 3000;; tries--) {
		int fd = socket(AF_UNIX, SOCK_STREAM, 0);
		if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) == 0) return fd;
		int cause = errno;
		close(fd);
		if (!tries || (cause != ENOENT && cause != ECONNREFUSED)) return errno = cause, -1;
		struct timespec pause = {0, 10000000};
		nanosleep(&pause, NULL);
	}
}

rocelab *rocelab_connect(const char *socket_path) {
	rocelab *link = (rocelab *)allocate(sizeof *link);
	if ((link->socket = dial(socket_path)) < 0 || !(link->in = fdopen(link->socket, "r"))) {
		fail(link, socket_path, strerror(errno));
		return link;
	}
	setvbuf(link->in, NULL, _IOFBF, 1 << 16);
	memcpy(link->leaving + HEADER, greeting, 8);
	say(link, link->leaving, HELLO, 0, 8);
	struct message *m = hear(link);
	if (m && m->type == HELLO && m->size == 24 && !memcmp(m->body, greeting, 8)) {
		link->rate = get(m->body + 8, 8);
		link->delay = get(m->body + 16, 8);
	} else {
		fail(link, socket_path, "the answer is not rocelab's HELLO of version 1");
	}
	free(m);
	return link;
}

void rocelab_close(rocelab *link) {
	link->now = ~0ULL;
	while (link->first) rocelab_receive(link);
	free(link->current);
	if (link->in) fclose(link->in);
	free(link);
}

unsigned long long rocelab_rate_bps(rocelab *link) { return link->rate; }
unsigned long long rocelab_delay_ps(rocelab *link) { return link->delay; }
const char *rocelab_error(rocelab *link) { return link->error; }

static void await_grant(rocelab *link) {
	struct message *m;
	while ((m = hear(link)) && m->type == FRAME) {
		*(link->first ? &link->last->next : &link->first) = m;
		link->last = m;
	}
	if (m && m->type == GRANT)
		link->grant = m->time;
	else
		fail(link, "rocelab", "it sent a message that version 1 does not have");
	free(m);
}

int rocelab_advance(rocelab *link, unsigned long long now) {
	if (now < link->now) fail(link, "rocelab_advance", "the time went back");
	link->now = now;
	// A frame that begins exactly at a grant's time comes with the next grant.
	while (!link->over && now >= link->grant) {
		unsigned char done[HEADER];
		if (link->grant) say(link, done, DONE, link->grant, 0);
		await_grant(link);
	}
	return !link->over;
}

int rocelab_receive(rocelab *link) {
	if (!link->first || link->first->time > link->now) return 0;
	free(link->current);
	link->current = link->first;
	link->first = link->first->next;
	link->read = 0;
	return link->current->size;
}

void rocelab_read(rocelab *link, void *bytes, int count) {
	int left = link->current ? link->current->size - link->read : 0, have = count < left ? count : left;
	if (have) memcpy(bytes, link->current->body + link->read, have);
	memset((char *)bytes + have, 0, count - have);
	link->read += have;
}

void rocelab_write(rocelab *link, const void *bytes, int count) {
	if (count < 0 || count > ROCELAB_MAX_FRAME - link->written) {
		fail(link, "rocelab_write", "a frame has at most 16384 bytes; call rocelab_send at the end of each");
		return;
	}
	memcpy(link->leaving + HEADER + link->written, bytes, count);
	link->written += count;
}

void rocelab_send(rocelab *link) {
	say(link, link->leaving, FRAME, link->now, link->written);
	link->written = 0;
}
