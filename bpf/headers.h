// Header parsing for every XDP program here: Ethernet, up to two VLAN tags,
// IPv4 or IPv6, and the UDP port that makes a packet RoCEv2.
#pragma once

#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/udp.h>

#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define ROCE_PORT 4791
#define BTH_LEN 12
#define PFC_OPCODE 0x0101
#define ETH_P_CNM 0x22e7 // 802.1Qau
#define IP_FRAGMENT_BITS 0x3fff // more-fragments and the offset

// The ECN field, RFC 3168.
#define ECN_MASK 3
#define ECN_NOT_ECT 0
#define ECN_CE 3

struct vlan_tag {
	__be16 tci;
	__be16 next;
};

// headers points into a frame. A pointer is null where the frame has no such
// header; otherwise the verifier knows that the fixed part of it is there.
struct headers {
	struct iphdr *ip4;
	struct ipv6hdr *ip6;
	__u8 *bth;
	// ip stands for "ip4 || ip6", which clang compiles to an OR of two pointers. Linux 6.12 and older refuse that.
	__u8 ip;
	__u8 traffic_class; // DSCP and ECN
	__u8 tagged;
	__u8 pcp; // of the outer tag
	__u8 pfc;
	__u8 cnm;
};

static __always_inline int is_tag(__be16 type)
{
	return type == bpf_htons(ETH_P_8021Q) || type == bpf_htons(ETH_P_8021AD);
}

static __always_inline void parse_udp(struct udphdr *udp, void *end, struct headers *h)
{
	if ((void *)(udp + 1) + BTH_LEN <= end && udp->dest == bpf_htons(ROCE_PORT))
		h->bth = (__u8 *)(udp + 1);
}

static __always_inline void parse_ip4(struct iphdr *ip, void *end, struct headers *h)
{
	if ((void *)(ip + 1) > end || ip->version != 4 || ip->ihl < 5)
		return;
	h->ip4 = ip;
	h->ip = 1;
	h->traffic_class = ip->tos;
	if (ip->protocol == IPPROTO_UDP && !(ip->frag_off & bpf_htons(IP_FRAGMENT_BITS)))
		parse_udp((void *)ip + ip->ihl * 4, end, h);
}

static __always_inline void parse_ip6(struct ipv6hdr *ip, void *end, struct headers *h)
{
	if ((void *)(ip + 1) > end || ip->version != 6)
		return;
	h->ip6 = ip;
	h->ip = 1;
	h->traffic_class = ip->priority << 4 | ip->flow_lbl[0] >> 4;
	if (ip->nexthdr == IPPROTO_UDP)
		parse_udp((void *)(ip + 1), end, h);
}

// parse_headers fills in h, which the caller has zeroed. It reads the first
// buffer of a multi-buffer frame, where drivers keep the headers.
static __always_inline void parse_headers(struct xdp_md *ctx, struct headers *h)
{
	void *end = (void *)(long)ctx->data_end;
	struct ethhdr *eth = (void *)(long)ctx->data;
	void *next = eth + 1;
	if (next > end)
		return;

	__be16 type = eth->h_proto;
#pragma unroll
	for (int i = 0; i < 2; i++) {
		if (!is_tag(type))
			break;
		struct vlan_tag *tag = next;
		next = tag + 1;
		if (next > end)
			return;
		if (i == 0) {
			h->tagged = 1;
			h->pcp = bpf_ntohs(tag->tci) >> 13;
		}
		type = tag->next;
	}

	if (type == bpf_htons(ETH_P_IP))
		parse_ip4(next, end, h);
	else if (type == bpf_htons(ETH_P_IPV6))
		parse_ip6(next, end, h);
	else if (type == bpf_htons(ETH_P_PAUSE) && next + 2 <= end)
		h->pfc = *(__be16 *)next == bpf_htons(PFC_OPCODE);
	h->cnm = type == bpf_htons(ETH_P_CNM);
}

// set_ce marks an IP packet. Nothing else changes but the IPv4 checksum,
// which is updated as in RFC 1624, equation 3.
static __always_inline void set_ce(struct headers *h)
{
	if (h->ip4) {
		__u16 *word = (__u16 *)h->ip4;
		__u32 sum = (__u16)~h->ip4->check + (__u16)~*word;
		h->ip4->tos |= ECN_CE;
		sum += *word;
		sum = (sum & 0xffff) + (sum >> 16);
		h->ip4->check = ~(sum + (sum >> 16));
	} else if (h->ip6) {
		h->ip6->flow_lbl[0] |= ECN_CE << 4;
	}
}
