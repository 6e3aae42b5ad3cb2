// Finds what is unsound in a frame's headers, by the rules of dataplane/wire's
// decoder. It does not look behind a third VLAN tag or an IPv6 extension header.
#pragma once

#include "headers.h"

#define ICRC_LEN 4
#define BTH_VERSION 0x0f
#define PFC_LEN 20
#define CONTROL_LEN 4

enum flaw { SOUND, TRUNCATED, BAD_IP_HEADER, BAD_UDP_LENGTH, BAD_BTH, FLAWS };

// udp_flaw takes the bytes that IP leaves for the datagram, and the length of each opcode's extension headers.
static __always_inline enum flaw udp_flaw(struct udphdr *udp, void *end, __u32 room, const __u8 *extensions)
{
	if (room < sizeof(*udp))
		return BAD_UDP_LENGTH;
	if ((void *)(udp + 1) > end)
		return SOUND; // it lies in a later buffer
	__u32 length = bpf_ntohs(udp->len);
	if (length < sizeof(*udp) || length > room)
		return BAD_UDP_LENGTH;
	if (udp->dest != bpf_htons(ROCE_PORT))
		return SOUND;
	if (length != room)
		return BAD_UDP_LENGTH;

	const __u32 least = sizeof(*udp) + BTH_LEN + ICRC_LEN;
	__u8 *bth = (__u8 *)(udp + 1);
	if (room < least)
		return BAD_BTH;
	if ((void *)bth + BTH_LEN > end)
		return SOUND;
	__u32 pad = bth[1] >> 4 & 3;
	return (bth[1] & BTH_VERSION) || room < least + extensions[bth[0]] + pad ? BAD_BTH : SOUND;
}

// flaw_of takes the length of the whole frame, which may have several buffers.
static __always_inline enum flaw flaw_of(struct xdp_md *ctx, __u32 length, const __u8 *extensions)
{
	void *end = (void *)(long)ctx->data_end;
	struct ethhdr *eth = (void *)(long)ctx->data;
	void *next = eth + 1;
	if (next > end)
		return TRUNCATED;
	__u32 room = length - sizeof(*eth);
	__be16 type = eth->h_proto;
#pragma unroll
	for (int i = 0; i < 2 && is_tag(type); i++) {
		struct vlan_tag *tag = next;
		next = tag + 1;
		if (next > end)
			return TRUNCATED;
		type = tag->next;
		room -= sizeof(*tag);
	}

	if (type == bpf_htons(ETH_P_IP)) {
		struct iphdr *ip = next;
		if ((void *)(ip + 1) > end)
			return TRUNCATED;
		__u32 header = ip->ihl * 4, total = bpf_ntohs(ip->tot_len);
		if (ip->version != 4 || header < sizeof(*ip) || total < header)
			return BAD_IP_HEADER;
		if (total > room)
			return TRUNCATED;
		if (ip->protocol == IPPROTO_UDP && !(ip->frag_off & bpf_htons(IP_FRAGMENT_BITS)))
			return udp_flaw(next + header, end, total - header, extensions);
	} else if (type == bpf_htons(ETH_P_IPV6)) {
		struct ipv6hdr *ip = next;
		if ((void *)(ip + 1) > end)
			return TRUNCATED;
		if (ip->version != 6)
			return BAD_IP_HEADER;
		__u32 payload = bpf_ntohs(ip->payload_len);
		if (sizeof(*ip) + payload > room)
			return TRUNCATED;
		if (ip->nexthdr == IPPROTO_UDP)
			return udp_flaw((void *)(ip + 1), end, payload, extensions);
	} else if (type == bpf_htons(ETH_P_PAUSE)) {
		if (next + CONTROL_LEN > end || (*(__be16 *)next == bpf_htons(PFC_OPCODE) && room < PFC_LEN))
			return TRUNCATED;
	}
	return SOUND;
}
