// Build with: cc -O2 -o device *.c -lm
#include "device.h"
#include <arpa/inet.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char usage[] =
	"usage: device --simulator SOCKET | --port IF [--mbps 100] [--seconds 120] [--no-arp] | --defects\n"
	"  --pair OURS:THEIRS[:PSN]   repeatable; 1:1 without it. PSN is the first that it sends; it expects 0.\n"
	"  --defect NAME[:N]          on the Nth pair, or on all\n"
	"  --role sender|receiver     both without it\n"
	"  --other-traffic            UDP in priority 0, at 2%% of the link\n"
	"  --ip 10.0.0.2  --peer-ip 10.0.0.1  --mtu 1024  --pcap FILE (its first frames of each opcode)\n"
	"  in microseconds: --cnp-delay 0  --cnp-interval 50  --rate-timer 55  --timeout 4194 (on a port the last two are 2000 and 67109)";

struct settings set = {
	.mac = {2, 0, 0, 0, 0, 2}, .peer_mac = {2, 0, 0, 0, 0, 1}, .ip = {10, 0, 0, 2}, .peer_ip = {10, 0, 0, 1},
	.arp = true, .sends = true, .receives = true, .mtu = 1024, .rate = 100e6, .cnp_interval = 50 * US,
};

#define AS_NAME(id, name) name,
static const char *const defect_names[] = {"", DEFECTS(AS_NAME) NULL};
static FILE *pcap;

void die(const char *format, ...) {
	va_list args;
	va_start(args, format);
	fputs("device: ", stderr);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
	exit(2);
}

void record(picos now, const uint8_t *frame, size_t size) {
	static int seen[256];
	if (!pcap || seen[frame[42]] == 20) return;
	seen[frame[42]]++;
	fwrite((uint32_t[]){now / US / 1000000, now / US % 1000000, size, size}, 4, 4, pcap);
	fwrite(frame, 1, size, pcap);
	fflush(pcap);
}

static void plant(char *defect) {
	char *place = strchr(defect, ':');
	if (place) *place++ = 0;
	int d = 1, n = place ? atoi(place) : 0;
	while (defect_names[d] && strcmp(defect_names[d], defect)) d++;
	if (!defect_names[d] || (place && (n < 1 || n > set.pair_count))) die("no such defect or pair; see --defects");
	for (int i = 0; i < set.pair_count; i++)
		if (!place || i == n - 1) set.pairs[i].defect = d;
}

int main(int argc, char **argv) {
	static const struct option options[] = {
		{"simulator", 1, 0, 's'}, {"port", 1, 0, 'p'}, {"mbps", 1, 0, 'b'}, {"seconds", 1, 0, 'S'}, {"no-arp", 0, 0, 'A'},
		{"defects", 0, 0, 'D'}, {"pair", 1, 0, 'q'}, {"defect", 1, 0, 'd'}, {"role", 1, 0, 'r'}, {"ip", 1, 0, 'i'},
		{"peer-ip", 1, 0, 'I'}, {"mtu", 1, 0, 'm'}, {"pcap", 1, 0, 'w'}, {"cnp-delay", 1, 0, 'c'}, {"cnp-interval", 1, 0, 'C'},
		{"rate-timer", 1, 0, 't'}, {"timeout", 1, 0, 'T'}, {"other-traffic", 0, 0, 'o'}, {0},
	};
	char *socket = NULL, *port = NULL, *defect = NULL;
	picos duration = 120e6 * US;
	for (int option; (option = getopt_long(argc, argv, "", options, NULL)) != -1;) {
		struct pair *pair = &set.pairs[set.pair_count];
		switch (option) {
		case 's': socket = optarg; break;
		case 'p': port = optarg; break;
		case 'b': set.rate = atof(optarg) * 1e6; break;
		case 'S': duration = atof(optarg) * 1e6 * US; break;
		case 'A': set.arp = false; break;
		case 'o': set.other_traffic = true; break;
		case 'd': defect = optarg; break;
		case 'm': set.mtu = atoi(optarg); break;
		case 'c': set.cnp_delay = atof(optarg) * US; break;
		case 'C': set.cnp_interval = atof(optarg) * US; break;
		case 't': set.rate_timer = atof(optarg) * US; break;
		case 'T': set.timeout = atof(optarg) * US; break;
		case 'D':
			for (int d = 1; defect_names[d]; d++) puts(defect_names[d]);
			return 0;
		case 'q':
			if (set.pair_count++ == MAX_QPS || sscanf(optarg, "%u:%u:%u", &pair->ours, &pair->theirs, &pair->first_psn) < 2) die(usage);
			break;
		case 'r':
			set.sends = !strcmp(optarg, "sender");
			set.receives = !strcmp(optarg, "receiver");
			break;
		case 'i':
		case 'I':
			if (!inet_pton(AF_INET, optarg, option == 'i' ? set.ip : set.peer_ip)) die(usage);
			break;
		case 'w':
			if (!(pcap = fopen(optarg, "w"))) die("%s: %m", optarg);
			fwrite((uint32_t[]){0xa1b2c3d4, 0x00040002, 0, 0, MAX_FRAME, 1}, 4, 6, pcap);
			break;
		default: die(usage);
		}
	}
	if (!socket == !port || optind != argc || !(set.sends || set.receives) || set.mtu < 256 || set.mtu > 4096) die(usage);
	if (!set.pair_count) set.pairs[set.pair_count++] = (struct pair){.ours = 1, .theirs = 1};
	if (defect) plant(defect);
	// At a port's modest rate, the paper's 55 us would be less than one frame. The timeouts are 4.096 us times 2^14 and 2^10.
	if (!set.rate_timer) set.rate_timer = (port ? 2000 : 55) * US;
	if (!set.timeout) set.timeout = (port ? 67109 : 4194) * US;
	set.knows_peer_mac = socket;
	if (socket)
		run_in_simulator(socket);
	else
		run_on_port(port, duration);
}
