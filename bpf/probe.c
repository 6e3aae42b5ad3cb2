//go:build ignore

// The probe of check-nic: forwards between two ports at once, stamps and counts
// frames, marks those that it is told to, and reports a sample. A frame's path:
//
//  1. classify: RC data, an RC reply, a CNP, a pause, or other traffic
//  2. count it under its flow, and decide on a mark
//  3. report its first bytes, if it is rare or its flow is due a sample
//  4. drop a CNP; redirect all else to the other port
//
// lab/internal/host/probe/model.go follows the same rules in emulated time.
#include "headers.h"

#define SNAP 128
#define MARKED_FLOWS 2
#define MAX_FLOWS 4096
#define FCS_PREAMBLE_AND_GAP 24
#define OTHER_TRAFFIC 0x80000000 // in the place of a QP, beside the DSCP

#define OP_ACKNOWLEDGE 0x11
#define ACK_REQ 0x80
#define SYNDROME_NAK 0x60
// A bit for each RC opcode that carries data: SEND, WRITE and READ responses.
#define DATA_OPCODES 0x00c1efff

struct flow {
	__u32 src[4], dst[4]; // IPv4 in its IPv6-mapped form
	__u32 qp;
};

struct orders {
	__u64 spacing_ns, focus_spacing_ns;
	__u64 spare; // a bit for each kind of frame that is not to be marked
	__u32 serial, marks, halted;
	__u32 recode, ecn; // with recode, a mark is this codepoint and not CE
	__u32 ifindex[2];
	struct flow focus, mark[MARKED_FLOWS];
};

struct tally {
	struct bpf_spin_lock lock;
	__u32 serial; // of the orders that marks counts under
	__u64 frames, bytes, marks, reported_ns;
};

struct report {
	__u64 at_ns, frames, bytes, marks;
	__u32 length;
	__u8 port, marked, counted, unused;
	__u8 first[SNAP];
};

// A hash, because its entry is replaced whole: no frame sees half of a change.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct orders);
} orders SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, MAX_FLOWS);
	__type(key, struct flow);
	__type(value, struct tally);
} tallies SEC(".maps");

// 32 MiB holds 190,000 reports: a third of a second of samples.
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 32 << 20);
} reports SEC(".maps");

// everything is how many more RoCE frames to report, whatever they are.
volatile __s64 everything;
// lost counts the reports for which the ring had no room.
volatile __u64 lost;
// forwarded counts the frames redirected to each port.
__u64 forwarded[2];

static __always_inline int same(const struct flow *a, const struct flow *b)
{
	__u32 differ = a->qp ^ b->qp;
#pragma unroll
	for (int i = 0; i < 4; i++)
		differ |= (a->src[i] ^ b->src[i]) | (a->dst[i] ^ b->dst[i]);
	return !differ;
}

// verdict is what becomes of a frame, and the start of its report.
struct verdict {
	__u64 at_ns, frames, bytes, marks;
	__u32 length;
	__u8 port, marked, counted, report;
	__u8 kind; // the opcode, plus 32 with AckReq
	__u8 recoded, ecn;
};

// count is step 2. It is global so that the verifier checks it once, and not once for each shape of header.
__noinline int count(const struct flow *flow, struct verdict *v)
{
	__u32 zero = 0;
	const struct orders *o = bpf_map_lookup_elem(&orders, &zero);
	if (!o || !flow || !v)
		return 0;
	struct flow key = *flow;
	struct tally *t = bpf_map_lookup_elem(&tallies, &key);
	if (!t) {
		struct tally fresh = {};
		bpf_map_update_elem(&tallies, &key, &fresh, BPF_NOEXIST);
		t = bpf_map_lookup_elem(&tallies, &key);
		if (!t)
			return 0; // too many flows: this one is forwarded, and takes no part
	}
	int chosen = same(&key, &o->mark[0]) || same(&key, &o->mark[1]);
	if (o->spare >> (v->kind & 63) & 1)
		chosen = 0;
	__u64 spacing = same(&key, &o->focus) ? o->focus_spacing_ns : o->spacing_ns;

	bpf_spin_lock(&t->lock);
	t->frames++;
	t->bytes += v->length + FCS_PREAMBLE_AND_GAP;
	if (t->serial != o->serial) {
		t->serial = o->serial;
		t->marks = 0;
	}
	if (chosen && t->marks < o->marks) {
		v->recoded = o->recode;
		v->marked = !o->recode;
		v->ecn = o->ecn;
		v->report |= ++t->marks == 1;
	}
	if (v->report || t->frames == 1 || v->at_ns >= t->reported_ns + spacing) {
		t->reported_ns = v->at_ns;
		v->report = v->counted = 1;
		v->frames = t->frames;
		v->bytes = t->bytes;
		v->marks = t->marks;
	}
	bpf_spin_unlock(&t->lock);
	return 0;
}

// report is step 3. Userspace polls, so no frame pays for a wake-up.
static __always_inline void report(struct xdp_md *ctx, const struct verdict *v)
{
	struct report *r = bpf_ringbuf_reserve(&reports, sizeof(*r), 0);
	if (!r) {
		__sync_fetch_and_add(&lost, 1);
		return;
	}
	r->at_ns = v->at_ns;
	r->frames = v->frames;
	r->bytes = v->bytes;
	r->marks = v->marks;
	r->length = v->length;
	r->port = v->port;
	r->marked = v->marked;
	r->counted = v->counted;
	r->unused = 0;
	// The verifier must see that the size is 1 to SNAP.
	__u64 last = v->length > SNAP ? SNAP - 1 : v->length - 1;
	asm volatile("" : "+r"(last));
	bpf_xdp_load_bytes(ctx, 0, r->first, (last & (SNAP - 1)) + 1);
	bpf_ringbuf_submit(r, BPF_RB_NO_WAKEUP);
}

static __always_inline void addresses(const struct headers *h, struct flow *f)
{
	if (h->ip4) {
		f->src[2] = f->dst[2] = bpf_htonl(0xffff);
		f->src[3] = h->ip4->saddr;
		f->dst[3] = h->ip4->daddr;
	} else if (h->ip6) {
		__builtin_memcpy(f->src, &h->ip6->saddr, sizeof(f->src));
		__builtin_memcpy(f->dst, &h->ip6->daddr, sizeof(f->dst));
	}
}

// recode writes another codepoint than CE, but never wipes out a mark. The checksum follows RFC 1624.
static __always_inline void recode(struct xdp_md *ctx, __u8 ecn)
{
	struct headers h = {};
	parse_headers(ctx, &h);
	if ((h.traffic_class & ECN_MASK) == ECN_CE)
		return;
	ecn &= ECN_MASK;
	if (h.ip4) {
		__u16 *word = (__u16 *)h.ip4;
		__u32 sum = (__u16)~h.ip4->check + (__u16)~*word;
		h.ip4->tos = (h.ip4->tos & ~ECN_MASK) | ecn;
		sum += *word;
		sum = (sum & 0xffff) + (sum >> 16);
		h.ip4->check = ~(sum + (sum >> 16));
	} else if (h.ip6) {
		h.ip6->flow_lbl[0] = (h.ip6->flow_lbl[0] & ~(ECN_MASK << 4)) | ecn << 4;
	}
}

SEC("xdp.frags")
int rocelab_probe(struct xdp_md *ctx)
{
	struct verdict v = {.at_ns = bpf_ktime_get_ns(), .length = bpf_xdp_get_buff_len(ctx)};
	__u32 zero = 0;
	const struct orders *o = bpf_map_lookup_elem(&orders, &zero);
	if (!o)
		return XDP_ABORTED;
	if (o->halted)
		return XDP_DROP;
	v.port = ctx->ingress_ifindex == o->ifindex[1];
	__u32 out = v.port ? o->ifindex[0] : o->ifindex[1];

	struct headers h = {};
	parse_headers(ctx, &h);
	struct flow flow = {.qp = OTHER_TRAFFIC | h.traffic_class >> 2};
	addresses(&h, &flow);
	int counts = h.ip, cnp = 0;
	void *end = (void *)(long)ctx->data_end;
	if (h.bth) {
		if (everything > 0) {
			__sync_fetch_and_add(&everything, -1);
			v.report = 1;
		}
		__u8 opcode = h.bth[0];
		cnp = (opcode & 0xe0) == 0x80;
		if (cnp) {
			v.report = 1;
			counts = 0;
		} else if (opcode < 0x20) {
			flow.qp = h.bth[5] << 16 | h.bth[6] << 8 | h.bth[7];
			v.kind = opcode | (h.bth[8] & ACK_REQ) >> 2;
			counts = DATA_OPCODES >> opcode & 1;
			if ((h.traffic_class & ECN_MASK) == ECN_CE)
				v.report = 1;
			if (opcode == OP_ACKNOWLEDGE && (void *)h.bth + BTH_LEN + 1 <= end && (h.bth[BTH_LEN] & SYNDROME_NAK) == SYNDROME_NAK)
				v.report = 1;
		}
	} else if (!counts) {
		struct ethhdr *eth = (void *)(long)ctx->data;
		v.report = (void *)(eth + 1) <= end && eth->h_proto == bpf_htons(ETH_P_PAUSE);
	}

	if (counts)
		count(&flow, &v);
	if (v.recoded)
		recode(ctx, v.ecn);
	if (v.report)
		report(ctx, &v);
	if (cnp)
		return XDP_DROP;
	if (v.marked) {
		// The calls above may have cost the verifier its knowledge of the headers.
		struct headers again = {};
		parse_headers(ctx, &again);
		set_ce(&again);
	}
	__sync_fetch_and_add(&forwarded[out == o->ifindex[1]], 1);
	return bpf_redirect(out, 0);
}
