// Ethernet, IPv4, UDP, the BTH and the ICRC, as the RoCEv2 annex lays them out.
#include "device.h"
#include <string.h>

enum { IP = 14, UDP = IP + 20, BTH = UDP + 8, BODY = BTH + 12, ROCE_PORT = 4791 };

uint32_t big_endian(const uint8_t *at, int bytes) {
	uint32_t value = 0;
	while (bytes--) value = value << 8 | *at++;
	return value;
}

static void put(uint8_t *at, int bytes, uint32_t value) {
	for (; bytes--; value >>= 8) at[bytes] = value;
}

static uint32_t crc32(uint32_t crc, const uint8_t *p, size_t n) {
	static uint32_t t[8][256];
	if (!t[0][1])
		for (int i = 0; i < 256; i++) {
			uint32_t c = i;
			for (int bit = 1; bit <= 64; bit++) {
				c = c >> 1 ^ (c & 1 ? 0xedb88320 : 0);
				if (bit % 8 == 0) t[bit / 8 - 1][i] = c;
			}
		}
	for (; n >= 8; n -= 8, p += 8)
		crc = t[7][p[0] ^ (crc & 255)] ^ t[6][p[1] ^ (crc >> 8 & 255)] ^ t[5][p[2] ^ (crc >> 16 & 255)] ^ t[4][p[3] ^ crc >> 24] ^
		      t[3][p[4]] ^ t[2][p[5]] ^ t[1][p[6]] ^ t[0][p[7]];
	while (n--) crc = crc >> 8 ^ t[0][(crc ^ *p++) & 255];
	return crc;
}

// The ICRC of a frame up to end, byte-swapped so that it is read and written like any other field.
static uint32_t icrc(const uint8_t *frame, size_t end) {
	uint8_t masked[BODY];
	memcpy(masked, frame, BODY);
	memset(masked + IP - 8, 0xff, 8); // in place of InfiniBand's local route header
	static const int variant[] = {IP + 1, IP + 8, IP + 10, IP + 11, UDP + 6, UDP + 7, BTH + 4};
	for (size_t i = 0; i < sizeof variant / sizeof *variant; i++) masked[variant[i]] = 0xff;
	return __builtin_bswap32(~crc32(crc32(~0u, masked + IP - 8, BODY - IP + 8), frame + BODY, end - BODY));
}

static uint16_t ip_checksum(const uint8_t *header) {
	uint32_t sum = 0;
	for (int i = 0; i < 20; i += 2) sum += big_endian(header + i, 2);
	while (sum >> 16) sum = (sum & 0xffff) + (sum >> 16);
	return ~sum;
}

// Each defect spoils one field, and the checksums are right for the spoiled frame.
size_t build_packet(uint8_t *f, const struct packet *p, enum defect defect) {
	static uint16_t ip_id;
	bool cnp = p->opcode == CNP;
	bool ack = p->opcode == ACK, nak = ack && p->syndrome >= 0x60;
	// The other frames are spoiled in the same ways as a CNP.
	if (ack)
		defect = defect == ACK_PKEY ? CNP_PKEY : nak && defect == NAK_ICRC ? CNP_ICRC : nak && defect == NAK_MAC ? CNP_MAC : SOUND;
	else if (!cnp)
		defect = defect == DATA_IP_CHECKSUM ? CNP_IP_CHECKSUM : defect == DATA_UDP_LENGTH ? CNP_UDP_LENGTH : SOUND;
	size_t extension = cnp ? (defect == CNP_SHORT ? 8 : 16) : p->opcode == ACK ? 4 : p->opcode == WRITE_FIRST ? 16 : 0;
	size_t end = BODY + extension + p->payload, size = end + 4;
	memset(f, 0, size);

	memcpy(f, set.peer_mac, 6);
	if (defect == CNP_MAC) f[5] ^= 0x40;
	memcpy(f + 6, set.mac, 6);
	put(f + 12, 2, 0x0800);

	f[IP] = 0x45;
	f[IP + 1] = p->dscp << 2 | p->ecn;
	put(f + IP + 2, 2, size - IP);
	put(f + IP + 4, 2, ++ip_id);
	f[IP + 6] = 0x40;
	f[IP + 8] = 64;
	f[IP + 9] = 17;
	memcpy(f + IP + 12, set.ip, 4);
	if (defect == CNP_SOURCE_IP) f[IP + 15] ^= 0x40;
	memcpy(f + IP + 16, set.peer_ip, 4);
	put(f + IP + 10, 2, ip_checksum(f + IP) ^ (defect == CNP_IP_CHECKSUM ? 0x0100 : 0));

	put(f + UDP, 2, cnp ? 0 : 0xc000 | (p->qp & 0x3fff)); // a ConnectX sends its CNPs from port 0
	put(f + UDP + 2, 2, ROCE_PORT);
	put(f + UDP + 4, 2, size - UDP - (defect == CNP_UDP_LENGTH ? 4 : 0));

	f[BTH] = defect == CNP_OPCODE ? 0x80 : p->opcode;
	f[BTH + 1] = cnp ? defect == CNP_VERSION : 0x40;
	put(f + BTH + 2, 2, defect == CNP_PKEY ? 0x1234 : 0xffff);
	f[BTH + 4] = cnp && defect != CNP_BECN ? 0x40 : 0;
	put(f + BTH + 5, 3, p->qp);
	f[BTH + 8] = p->ack_request << 7;
	put(f + BTH + 9, 3, defect == CNP_PSN ? 77 : p->psn);

	if (p->opcode == ACK) {
		f[BODY] = p->syndrome;
		put(f + BODY + 1, 3, p->msn);
	} else if (p->opcode == WRITE_FIRST) {
		put(f + BODY + 12, 4, p->message_bytes);
	}
	if (defect == CNP_RESERVED) f[BODY + 15] = 1;
	put(f + end, 4, defect == CNP_ICRC ? __builtin_bswap32(icrc(f, end)) : icrc(f, end));
	return size;
}

// It is as strict as a real receiver, so it also judges the frames that rocelab makes.
bool parse_packet(const uint8_t *f, size_t size, struct packet *p) {
	if (size < BODY + 4 || memcmp(f, set.mac, 6) || big_endian(f + 12, 2) != 0x0800) return false;
	size_t end = IP + big_endian(f + IP + 2, 2);
	if (f[IP] != 0x45 || f[IP + 9] != 17 || end > size || end < BODY + 4 || ip_checksum(f + IP)) return false;
	if (memcmp(f + IP + 12, set.peer_ip, 4) || memcmp(f + IP + 16, set.ip, 4)) return false;
	if (big_endian(f + UDP + 2, 2) != ROCE_PORT || big_endian(f + UDP + 4, 2) != end - UDP) return false;
	if (f[BTH + 1] & 0x0f || (big_endian(f + BTH + 2, 2) & 0x7fff) != 0x7fff) return false;
	*p = (struct packet){
		.dscp = f[IP + 1] >> 2, .ecn = f[IP + 1] & 3, .opcode = f[BTH], .syndrome = f[BODY],
		.qp = big_endian(f + BTH + 5, 3), .ack_request = f[BTH + 8] >> 7, .psn = big_endian(f + BTH + 9, 3),
		.icrc_ok = big_endian(f + end - 4, 4) == icrc(f, end - 4),
	};
	return true;
}

// Plain UDP in priority 0, to the discard port.
size_t build_datagram(uint8_t *f) {
	size_t size = build_packet(f, &(struct packet){.payload = 200}, SOUND);
	put(f + UDP + 2, 2, 9);
	return size;
}

size_t build_arp(uint8_t *f, bool reply) {
	memset(f, 0, 60);
	memset(f, 0xff, 6);
	memcpy(f + 6, set.mac, 6);
	memcpy(f + 12, "\x08\x06\0\x01\x08\0\x06\x04\0", 9);
	f[21] = reply ? 2 : 1;
	memcpy(f + 22, set.mac, 6);
	memcpy(f + 28, set.ip, 4);
	memcpy(f + 38, set.peer_ip, 4);
	if (reply) {
		memcpy(f, set.peer_mac, 6);
		memcpy(f + 32, set.peer_mac, 6);
	}
	return 60;
}
