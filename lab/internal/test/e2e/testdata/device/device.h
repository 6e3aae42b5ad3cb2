// A RoCEv2 NIC for check-nic to judge. It shares no code with rocelab, so the two cannot agree on a mistake by inheritance.
// Keep it so: when they disagree, settle it with tshark, scapy or the standard.
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t picos;
#define US ((picos)1000000)
#define NEVER INT64_MAX

enum { MAX_QPS = 8, MAX_FRAME = 16384, PSN_MASK = 0xffffff };
enum { NOT_ECT, ECT1, ECT0, CE };
enum { WRITE_FIRST = 6, WRITE_MIDDLE = 7, WRITE_LAST = 8, WRITE_ONLY = 10, ACK = 0x11, CNP = 0x81 };

#define DEFECTS(X) \
	X(CNP_IP_CHECKSUM, "cnp-ip-checksum") \
	X(CNP_SOURCE_IP, "cnp-source-ip") \
	X(CNP_MAC, "cnp-mac") \
	X(CNP_UDP_LENGTH, "cnp-udp-length") \
	X(CNP_OPCODE, "cnp-opcode") /* RoCEv1's */ \
	X(CNP_VERSION, "cnp-version") \
	X(CNP_PKEY, "cnp-pkey") \
	X(CNP_BECN, "cnp-becn") \
	X(CNP_PSN, "cnp-psn") \
	X(CNP_OTHER_QP, "cnp-other-qp") /* on the second pair: every CNP goes to the first */ \
	X(CNP_OWN_QP, "cnp-own-qp") \
	X(CNP_SHORT, "cnp-short") \
	X(CNP_RESERVED, "cnp-reserved") \
	X(CNP_ICRC, "cnp-icrc") /* in network order */ \
	X(CNP_DSCP, "cnp-dscp") \
	X(CNP_TWICE, "cnp-twice") \
	X(CNP_FOR_CNP, "cnp-for-cnp") \
	X(NO_CNP, "no-cnp") \
	X(ECT0_IS_CE, "ect0-is-ce") \
	X(ECT1_IS_CE, "ect1-is-ce") \
	X(NOT_ECT_IS_CE, "not-ect-is-ce") \
	X(CE_NEEDS_ACKREQ, "ce-needs-ackreq") \
	X(CE_MISSED_ON_FIRST, "ce-missed-on-first") \
	X(DATA_NOT_ECT, "data-not-ect") \
	X(DATA_DSCP, "data-dscp") \
	X(IGNORE_CNP, "ignore-cnp") \
	X(HANG_AT_CNP, "hang-at-cnp") \
	X(NO_RECOVERY, "no-recovery") \
	X(RECOVER_TO_75, "recover-to-75") \
	X(CUT_ALL, "cut-all") /* its CNPs cut every QP */ \
	X(OBEY_BAD_ICRC, "obey-bad-icrc") \
	X(OBEY_UNKNOWN_QP, "obey-unknown-qp") \
	X(IGNORE_PAUSE, "ignore-pause") \
	X(HALF_PAUSE, "half-pause") \
	X(IGNORE_RESUME, "ignore-resume") \
	X(OBEY_ANY_PAUSE, "obey-any-pause") \
	X(PAUSE_ALL, "pause-all") /* its pause stops --other-traffic too */ \
	X(DATA_IP_CHECKSUM, "data-ip-checksum") \
	X(DATA_UDP_LENGTH, "data-udp-length") \
	X(ACK_PKEY, "ack-pkey") \
	X(NAK_ICRC, "nak-icrc") \
	X(NAK_MAC, "nak-mac") \
	X(NO_NAK, "no-nak") \
	X(NAK_LATE_PSN, "nak-late-psn") /* names the packet that came, not the one that is missing */ \
	X(ACK_OVER_GAP, "ack-over-gap") \
	X(IGNORE_NAK, "ignore-nak") \
	X(GO_BACK_SHORT, "go-back-short") /* to the packet after the one that the NAK names */ \
	X(NO_TIMEOUT, "no-timeout")

#define AS_ENUM(id, name) id,
enum defect { SOUND, DEFECTS(AS_ENUM) };

struct pair {
	uint32_t ours, theirs, first_psn;
	enum defect defect;
};

struct settings {
	uint8_t mac[6], peer_mac[6], ip[4], peer_ip[4];
	bool knows_peer_mac, arp, sends, receives, other_traffic;
	struct pair pairs[MAX_QPS];
	int pair_count, mtu;
	double rate; // bits a second
	picos cnp_delay, cnp_interval, rate_timer, timeout;
	picos slack; // how much lost time it may make up with a burst
};
extern struct settings set;

// frames.c
struct packet {
	uint8_t dscp, ecn, opcode, syndrome;
	bool ack_request, icrc_ok;
	uint32_t qp, psn, msn, message_bytes;
	int payload;
};
size_t build_packet(uint8_t *frame, const struct packet *p, enum defect defect);
bool parse_packet(const uint8_t *frame, size_t size, struct packet *p);
size_t build_datagram(uint8_t *frame);
size_t build_arp(uint8_t *frame, bool reply);
uint32_t big_endian(const uint8_t *at, int bytes);

// nic.c
void nic_start(void);
void nic_receive(picos now, const uint8_t *frame, size_t size);
// Returns the size of a frame that starts now, or 0 and the time at which to ask again.
size_t nic_transmit(picos now, uint8_t *frame, picos *again);
picos bit_times(double bits);

// The two homes, and main.c
void run_in_simulator(const char *path);
void run_on_port(const char *name, picos duration);
void record(picos now, const uint8_t *frame, size_t size);
_Noreturn void die(const char *format, ...);
