//go:build ignore

// Forwards between two ports at once, and marks CE as a switch would whose
// ports had a set rate. A frame's path:
//
//  1. classify: its DSCP or PCP picks one of eight priorities; if it is
//     malformed it is counted, and goes on like any other
//  2. drain: the egress port's virtual queues send what they would have by now
//  3. admit: it joins its queue, or is dropped if the buffer is full
//  4. mark: the bytes ahead of it set the chance of CE
//  5. redirect to the other port
#include "flaws.h"
#include "queue.h"

#define FCS 4
#define MIN_FRAME 64
#define PREAMBLE_AND_GAP 20

struct egress {
	__u32 ifindex;
	__u32 max_frame;
	__u32 down;
};

struct settings {
	__u64 rate_kbps;
	__u64 max_elapsed_ns; // longer than any queue takes to drain, too short to overflow
	__u64 buffer, cell;
	__u64 clock_ns; // tests inject the time here; zero reads the kernel's
	struct class classes[PRIORITIES];
	struct egress ports[2];
	__u8 dscp[64], pcp[PRIORITIES];
	__u8 extensions[256]; // the bytes that must follow the BTH, by opcode
	__u8 trust_pcp, drop_not_ect, halted;
};

// A hash, because its entry is replaced whole: no frame sees half of a change.
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct settings);
} settings SEC(".maps");

// All receive queues feed the same virtual queues, hence a lock and no per-CPU map.
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 2);
	__type(key, __u32);
	__type(value, struct port);
} ports SEC(".maps");

// Frames for each port that were malformed, by enum flaw.
__u64 malformed[2][FLAWS];

static __always_inline __u32 classify(const struct settings *s, const struct headers *h)
{
	if (!s->trust_pcp && h->ip)
		return s->dscp[h->traffic_class >> 2];
	return h->tagged ? s->pcp[h->pcp % PRIORITIES] : 0;
}

// pfc_of is zero for other frames, and else IS_PFC and a bit for each priority that the frame stops.
#define IS_PFC (1 << PRIORITIES)

static __always_inline __u32 pfc_of(struct xdp_md *ctx, const struct headers *h)
{
	struct {
		struct ethhdr eth;
		__u8 opcode[2], reserved, enable;
		__u16 quanta[PRIORITIES];
	} *frame = (void *)(long)ctx->data;
	// 802.1Qbb frames are never tagged.
	if (!h->pfc || h->tagged || (void *)(frame + 1) > (void *)(long)ctx->data_end)
		return 0;
	__u32 timed = 0;
#pragma unroll
	for (int i = 0; i < PRIORITIES; i++)
		timed |= (frame->quanta[i] + 0xffff) >> 16 << i;
	return IS_PFC | (frame->enable & timed);
}

static __always_inline __u64 clock(const struct settings *s)
{
	return s->clock_ns ?: bpf_ktime_get_ns();
}

static __always_inline void catch_up(struct port *p, const struct settings *s, __u64 now)
{
	// Another CPU may have read a later time, and got the lock first.
	__u64 elapsed = 0;
	if (now > p->seen_ns) {
		elapsed = now - p->seen_ns;
		p->seen_ns = now;
	}
	if (elapsed > s->max_elapsed_ns)
		elapsed = s->max_elapsed_ns;
	drain(p, s->classes, elapsed * s->rate_kbps);
}

// on_curve is true never up to kmin, with a chance of pmax at kmax, and always above.
static __always_inline int on_curve(const struct class *c, __u64 depth, __u32 random)
{
	if (!c->marks || depth <= c->kmin)
		return 0;
	return depth > c->kmax || random < c->pmax * (depth - c->kmin) / (c->kmax - c->kmin);
}

enum verdict { FORWARD, MARK, DROP };

// admit is steps 3 and 4, under the port's lock.
static __always_inline enum verdict admit(struct port *p, const struct settings *s, const struct egress *out,
					  __u32 length, __u32 priority, __u32 ecn, __u32 pfc, __u32 random)
{
	__u64 stored = length + FCS;
	p->received_frames++;
	p->received_bytes += stored;
	if (out->down) {
		p->link_down++;
		return DROP;
	}
	if (length > out->max_frame) {
		p->too_long++;
		return DROP;
	}
	// A pause overtakes every queue, and is never dropped for want of room.
	if (pfc) {
		p->pauses += pfc != IS_PFC;
		p->resumes += pfc == IS_PFC;
		p->pfc_bytes += stored;
#pragma unroll
		for (int i = 0; i < PRIORITIES; i++)
			p->queues[i].pauses += pfc >> i & 1;
		return FORWARD;
	}

	struct queue *q = &p->queues[priority];
	const struct class *c = &s->classes[priority];
	int hit = on_curve(c, q->held, random);
	if (hit && ecn == ECN_NOT_ECT && s->drop_not_ect) {
		p->not_ect++;
		return DROP;
	}
	__u64 held = (stored + s->cell - 1) / s->cell * s->cell;
	if (p->held + held > s->buffer) {
		p->buffer_full++;
		return DROP;
	}
	enqueue(p, priority, held, (stored < MIN_FRAME ? MIN_FRAME : stored) + PREAMBLE_AND_GAP);
	q->sent_frames++;
	q->sent_bytes += stored;
	if (!c->marks || ecn == ECN_NOT_ECT || ecn == ECN_CE)
		return FORWARD;
	q->capable++;
	q->marked += hit;
	return hit ? MARK : FORWARD;
}

// account is steps 2 to 4; with a length of zero it drains, and starts a new peak.
// It is global so that the verifier checks it once, and not for each shape of header.
__noinline int account(__u32 side, __u32 length, __u32 priority, __u32 ecn, __u32 pfc)
{
	__u32 zero = 0, key = side;
	const struct settings *s = bpf_map_lookup_elem(&settings, &zero);
	struct port *p = bpf_map_lookup_elem(&ports, &key);
	if (!s || !p)
		return DROP;
	// No helper may be called under the lock.
	__u64 now = clock(s);
	__u32 random = bpf_get_prandom_u32();

	bpf_spin_lock(&p->lock);
	catch_up(p, s, now);
	enum verdict verdict = FORWARD;
	if (length) {
		verdict = admit(p, s, &s->ports[side & 1], length, priority % PRIORITIES, ecn, pfc, random);
	} else {
		p->last_peak = p->peak;
		p->peak = p->held;
	}
	bpf_spin_unlock(&p->lock);
	return verdict;
}

// inspect is global for the same reason.
__noinline int inspect(struct xdp_md *ctx, __u32 side, __u32 length)
{
	__u32 zero = 0;
	const struct settings *s = bpf_map_lookup_elem(&settings, &zero);
	enum flaw flaw = s ? flaw_of(ctx, length, s->extensions) : SOUND;
	if (flaw != SOUND)
		__sync_fetch_and_add(&malformed[side & 1][flaw], 1);
	return 0;
}

SEC("xdp.frags")
int rocelab_mark(struct xdp_md *ctx)
{
	__u32 zero = 0;
	const struct settings *s = bpf_map_lookup_elem(&settings, &zero);
	if (!s)
		return XDP_ABORTED;
	if (s->halted)
		return XDP_DROP;
	__u32 side = ctx->ingress_ifindex == s->ports[0].ifindex;
	__u32 ifindex = side ? s->ports[1].ifindex : s->ports[0].ifindex;

	__u32 length = bpf_xdp_get_buff_len(ctx);
	inspect(ctx, side, length);
	struct headers h = {};
	parse_headers(ctx, &h);
	int verdict = account(side, length, classify(s, &h), h.traffic_class & ECN_MASK, pfc_of(ctx, &h));
	if (verdict == DROP)
		return XDP_DROP;
	if (verdict == MARK)
		set_ce(&h);
	return bpf_redirect(ifindex, 0);
}

// rocelab_drain is never attached. Userspace runs it before it reads the
// depths, which otherwise stay as the last frame left them.
SEC("xdp.frags")
int rocelab_drain(struct xdp_md *ctx)
{
	account(0, 0, 0, 0, 0);
	account(1, 0, 0, 0, 0);
	return XDP_DROP;
}
