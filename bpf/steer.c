//go:build ignore

// Steers frames into the AF_XDP socket of the queue that they arrived on.
#include "headers.h"

struct steer_counts {
	__u64 steered;
	__u64 passed;
	__u64 no_socket;
};

// An IPv6 address, or an IPv4 one in its mapped form.
struct address {
	__be32 words[4];
};

// The loader sizes sockets and addresses.
struct {
	__uint(type, BPF_MAP_TYPE_XSKMAP);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u32);
} sockets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1);
	__type(key, struct address);
	__type(value, __u8);
} addresses SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct steer_counts);
} counts SEC(".maps");

static __always_inline int steer(struct xdp_md *ctx, int wanted)
{
	__u32 zero = 0;
	struct steer_counts *c = bpf_map_lookup_elem(&counts, &zero);
	if (!c)
		return XDP_ABORTED;
	if (!wanted) {
		c->passed++;
		return XDP_PASS;
	}
	int action = bpf_redirect_map(&sockets, ctx->rx_queue_index, XDP_DROP);
	if (action == XDP_REDIRECT)
		c->steered++;
	else
		c->no_socket++;
	return action;
}

SEC("xdp.frags")
int rocelab_all(struct xdp_md *ctx)
{
	return steer(ctx, 1);
}

SEC("xdp.frags")
int rocelab_roce(struct xdp_md *ctx)
{
	struct headers h = {};
	parse_headers(ctx, &h);
	if (!h.bth)
		return steer(ctx, h.pfc || h.cnm);

	struct address to = {};
	if (h.ip4) {
		to.words[2] = bpf_htonl(0xffff);
		to.words[3] = h.ip4->daddr;
	} else if (h.ip6) {
		__builtin_memcpy(&to, &h.ip6->daddr, sizeof(to));
	}
	return steer(ctx, bpf_map_lookup_elem(&addresses, &to) != 0);
}
