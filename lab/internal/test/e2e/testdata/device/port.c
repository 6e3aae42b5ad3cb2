// The device on an interface, in real time.
#define _GNU_SOURCE
#include "device.h"
#include <arpa/inet.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <time.h>

static picos elapsed(void) {
	static struct timespec start;
	struct timespec t;
	clock_gettime(CLOCK_MONOTONIC, &t);
	if (!start.tv_sec) start = t;
	return ((t.tv_sec - start.tv_sec) * 1000000000 + t.tv_nsec - start.tv_nsec) * 1000;
}

void run_on_port(const char *name, picos duration) {
	int fd = socket(AF_PACKET, SOCK_RAW, 0), room = 32 << 20;
	struct ifreq request = {0};
	snprintf(request.ifr_name, IFNAMSIZ, "%s", name);
	struct sockaddr_ll address = {.sll_family = AF_PACKET, .sll_protocol = htons(ETH_P_ALL), .sll_ifindex = if_nametoindex(name)};
	if (fd < 0 || ioctl(fd, SIOCGIFHWADDR, &request) || bind(fd, (struct sockaddr *)&address, sizeof address)) die("%s: %m", name);
	memcpy(set.mac, request.ifr_hwaddr.sa_data, 6);
	setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &room, sizeof room);
	prctl(PR_SET_TIMERSLACK, 1);
	set.slack = 200 * US;
	nic_start();
	fputs("device: ready\n", stderr);

	static uint8_t frame[MAX_FRAME];
	for (picos again; elapsed() < duration;) {
		for (ssize_t size; (size = recv(fd, frame, sizeof frame, MSG_DONTWAIT)) > 0;) nic_receive(elapsed(), frame, size);
		size_t size = nic_transmit(elapsed(), frame, &again);
		if (size) send(fd, frame, size, 0); // a frame that the port refuses is lost, as on any wire
		picos wait = (again < duration ? again : duration) - elapsed();
		if (wait > 0) ppoll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, &(struct timespec){wait / 1000000 / US, wait / 1000 % 1000000000}, NULL);
	}
}
