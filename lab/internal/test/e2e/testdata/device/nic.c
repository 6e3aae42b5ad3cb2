// Reliable connections with go-back-N, DCQCN as in Zhu et al. (SIGCOMM 2015), and 802.1Qbb. It reads no clock.
#include "device.h"
#include <math.h>
#include <string.h>

enum { DSCP_DATA = 26, DSCP_CNP = 48, MESSAGE_PACKETS = 16, WINDOW = 4096, OVERHEAD = 24, CNP_QUEUE = 256 };
enum { ACK_NO_CREDITS = 0x1f, NAK_SEQUENCE = 0x60 };
// The paper's g, F and byte counter. Its steps suit 40G alone, so these are shares of the link's rate.
static const double G = 1.0 / 256, ADDITIVE = 0.02, HYPER = 0.1, FLOOR = 0.02;
static const double OTHER_SHARE = 0.02;
enum { FAST_STEPS = 5, BYTE_COUNTER = 10000000 };

static struct qp {
	struct pair pair;
	// The requester counts packets from 0; a PSN is that plus the first.
	int64_t next, acked, highest;
	picos timeout_at, paused_until;
	bool hung;
	// The reaction point. The last packet is paid for from paid_at on, at whatever rate is in force.
	double current, target, alpha, owed_bits;
	picos paid_at, tick_at;
	int time_stage, byte_stage, bytes;
	// The responder.
	uint32_t expected, msn, nak_psn;
	bool ack_due, nak_due, in_gap;
	// The notification point.
	picos window_ends, cnp_at[CNP_QUEUE];
	bool marked_in_window;
	unsigned cnps_queued, cnps_sent;
} qps[MAX_QPS];

static picos wire_free_at, cnps_paused_until, ask_arp_at, datagram_at;
static bool arp_reply_due;
static int turn;

#define EACH(q) for (struct qp *q = qps; q < qps + set.pair_count; q++)
static bool has(const struct qp *q, enum defect d) { return q->pair.defect == d; }
static picos later(picos a, picos b) { return a > b ? a : b; }
static int32_t psn_distance(uint32_t to, uint32_t from) { return (int32_t)((to - from) << 8) >> 8; }
picos bit_times(double bits) { return llround(bits * 1e12 / set.rate); }

void nic_start(void) {
	EACH(q) *q = (struct qp){.pair = set.pairs[q - qps], .current = set.rate, .target = set.rate, .alpha = 1, .tick_at = NEVER, .timeout_at = NEVER};
}

static void increase(struct qp *q) {
	if (has(q, NO_RECOVERY)) return;
	int least = fmin(q->time_stage, q->byte_stage), most = fmax(q->time_stage, q->byte_stage);
	if (least > FAST_STEPS)
		q->target += set.rate * HYPER * (least - FAST_STEPS);
	else if (most > FAST_STEPS)
		q->target += set.rate * ADDITIVE;
	q->target = fmin(q->target, has(q, RECOVER_TO_75) ? set.rate * 0.75 : set.rate);
	q->current = (q->current + q->target) / 2;
}

static void cut(struct qp *q, picos now) {
	if (has(q, IGNORE_CNP)) return;
	q->hung = has(q, HANG_AT_CNP);
	q->target = q->current;
	q->current = fmax(q->current * (1 - q->alpha / 2), set.rate * FLOOR);
	q->alpha = (1 - G) * q->alpha + G;
	q->time_stage = q->byte_stage = q->bytes = 0;
	q->tick_at = now + set.rate_timer;
}

static void queue_cnp(struct qp *q, picos now) {
	q->window_ends = now + set.cnp_interval;
	for (int copies = has(q, CNP_TWICE) ? 2 : 1; copies-- && q->cnps_queued - q->cnps_sent < CNP_QUEUE;)
		q->cnp_at[q->cnps_queued++ % CNP_QUEUE] = now + set.cnp_delay;
}

static void run_timers(struct qp *q, picos now) {
	// The paper gives alpha's timer and the rate's the same period.
	for (; q->tick_at <= now; q->tick_at += set.rate_timer) {
		q->alpha *= 1 - G;
		q->time_stage++;
		increase(q);
	}
	if (q->marked_in_window && q->window_ends <= now) {
		q->marked_in_window = false;
		queue_cnp(q, now);
	}
}

static bool sees_mark(const struct qp *q, const struct packet *p) {
	switch (q->pair.defect) {
	case NO_CNP: return false;
	case ECT0_IS_CE: return p->ecn == CE || p->ecn == ECT0;
	case ECT1_IS_CE: return p->ecn == CE || p->ecn == ECT1;
	case NOT_ECT_IS_CE: return p->ecn == CE || p->ecn == NOT_ECT;
	case CE_NEEDS_ACKREQ: return p->ecn == CE && p->ack_request;
	case CE_MISSED_ON_FIRST: return p->ecn == CE && p->opcode != WRITE_FIRST;
	default: return p->ecn == CE;
	}
}

static void notify(struct qp *q, picos now) {
	if (now < q->window_ends)
		q->marked_in_window = true;
	else
		queue_cnp(q, now);
}

static void take_data(struct qp *q, picos now, const struct packet *p) {
	if (sees_mark(q, p)) notify(q, now);
	int32_t ahead = psn_distance(p->psn, q->expected);
	if (ahead == 0 || (ahead > 0 && has(q, ACK_OVER_GAP))) {
		q->expected = (p->psn + 1) & PSN_MASK;
		q->msn += p->opcode == WRITE_LAST || p->opcode == WRITE_ONLY;
		q->in_gap = q->nak_due = false;
		q->ack_due |= p->ack_request;
	} else if (ahead < 0) {
		q->ack_due = true;
	} else if (!q->in_gap) { // one NAK for each gap
		q->in_gap = true;
		q->nak_due = !has(q, NO_NAK);
		q->nak_psn = has(q, NAK_LATE_PSN) ? p->psn : q->expected;
	}
}

static void take_ack(struct qp *q, picos now, const struct packet *p) {
	bool nak = p->syndrome == NAK_SEQUENCE;
	if (!nak && p->syndrome > ACK_NO_CREDITS) return;
	// An ACK names the last packet that came, and a NAK the first that did not.
	int64_t upto = q->acked + psn_distance(p->psn + !nak, q->pair.first_psn + q->acked);
	if (upto < q->acked || upto > q->highest || (nak && has(q, IGNORE_NAK)) || (!nak && upto == q->acked)) return;
	q->acked = upto;
	if (nak || q->next < upto) q->next = upto + (nak && has(q, GO_BACK_SHORT));
	// The timer runs only while a packet that asked for an ACK has none.
	q->timeout_at = q->next / MESSAGE_PACKETS > q->acked / MESSAGE_PACKETS ? now + set.timeout : NEVER;
}

static void take_cnp(struct qp *q, picos now, const struct packet *p) {
	if (p->ecn == CE && has(q, CNP_FOR_CNP)) notify(q, now);
	EACH(other) if (other == q || has(q, CUT_ALL)) cut(other, now);
}

static void take_pause(picos now, const uint8_t *frame) {
	for (int priority = 0; priority < 8; priority++) {
		if (!(frame[17] >> priority & 1)) continue;
		picos length = bit_times(512.0 * big_endian(frame + 18 + 2 * priority, 2));
		if (priority == DSCP_CNP / 8) cnps_paused_until = now + length;
		if (priority == 0) datagram_at = now + length;
		EACH(q) {
			if (priority != DSCP_DATA / 8 && !has(q, OBEY_ANY_PAUSE)) continue;
			if (has(q, IGNORE_PAUSE) || (!length && has(q, IGNORE_RESUME))) continue;
			q->paused_until = now + (has(q, HALF_PAUSE) ? length / 2 : length);
			if (has(q, PAUSE_ALL)) datagram_at = q->paused_until;
		}
	}
}

static void learn_peer(const uint8_t *mac) {
	memcpy(set.peer_mac, mac, 6);
	set.knows_peer_mac = true;
}

void nic_receive(picos now, const uint8_t *frame, size_t size) {
	EACH(q) run_timers(q, now);
	struct packet p;
	if (size >= 34 && !memcmp(frame, "\x01\x80\xc2\0\0\x01", 6) && big_endian(frame + 12, 4) == 0x88080101) {
		take_pause(now, frame);
	} else if (size >= 42 && big_endian(frame + 12, 2) == 0x0806) {
		if (!set.arp || memcmp(frame + 28, set.peer_ip, 4) || memcmp(frame + 38, set.ip, 4)) return;
		learn_peer(frame + 22);
		arp_reply_due |= frame[21] == 1;
	} else if (parse_packet(frame, size, &p)) {
		if (!set.knows_peer_mac) learn_peer(frame + 6);
		struct qp *to = NULL;
		EACH(q) if (q->pair.ours == p.qp) to = q;
		if (!to && p.opcode == CNP) EACH(q) if (has(q, OBEY_UNKNOWN_QP)) to = q;
		if (!to || !(p.icrc_ok || (p.opcode == CNP && has(to, OBEY_BAD_ICRC)))) return;
		if (p.opcode == CNP)
			take_cnp(to, now, &p);
		else if (p.opcode == ACK)
			take_ack(to, now, &p);
		else if (p.opcode <= WRITE_ONLY && set.receives)
			take_data(to, now, &p);
	}
}

static size_t send_cnp(struct qp *q, uint8_t *frame) {
	q->cnps_sent++;
	struct packet p = {.opcode = CNP, .dscp = has(q, CNP_DSCP) ? DSCP_DATA : DSCP_CNP, .ecn = ECT0, .qp = q->pair.theirs};
	if (has(q, CNP_OTHER_QP)) p.qp = qps[q == qps].pair.theirs;
	if (has(q, CNP_OWN_QP)) p.qp = q->pair.ours;
	return build_packet(frame, &p, q->pair.defect);
}

static size_t send_ack(struct qp *q, uint8_t *frame) {
	struct packet p = {.opcode = ACK, .dscp = DSCP_DATA, .ecn = ECT0, .qp = q->pair.theirs, .msn = q->msn};
	p.syndrome = q->nak_due ? NAK_SEQUENCE : ACK_NO_CREDITS;
	p.psn = q->nak_due ? q->nak_psn : q->expected - 1;
	q->ack_due = q->nak_due = false;
	return build_packet(frame, &p, q->pair.defect);
}

static picos data_due(const struct qp *q) {
	if (!set.sends || q->hung || q->next - q->acked >= WINDOW) return NEVER;
	return later(q->paused_until, q->paid_at + llround(q->owed_bits * 1e12 / q->current));
}

static size_t send_data(struct qp *q, picos now, uint8_t *frame) {
	int place = q->next % MESSAGE_PACKETS;
	bool last = place == MESSAGE_PACKETS - 1;
	struct packet p = {
		.opcode = last ? WRITE_LAST : place ? WRITE_MIDDLE : WRITE_FIRST, .ack_request = last,
		.dscp = DSCP_DATA + has(q, DATA_DSCP), .ecn = has(q, DATA_NOT_ECT) ? NOT_ECT : ECT0,
		.qp = q->pair.theirs, .psn = q->pair.first_psn + q->next, .payload = set.mtu, .message_bytes = set.mtu * MESSAGE_PACKETS,
	};
	size_t size = build_packet(frame, &p, q->pair.defect);
	// Waiting for another frame to leave the wire costs a QP none of its rate.
	q->paid_at = later(data_due(q), now - set.slack - bit_times(q->owed_bits));
	q->owed_bits = 8.0 * (size + OVERHEAD);
	q->highest = later(q->highest, ++q->next);
	if (last && q->timeout_at == NEVER) q->timeout_at = now + set.timeout;
	if (q->tick_at != NEVER && (q->bytes += size) >= BYTE_COUNTER) {
		q->bytes = 0;
		q->byte_stage++;
		increase(q);
	}
	return size;
}

// Reports whether a time has come, and else makes sure that the caller is back by then.
static bool due(picos at, picos now, picos *again) {
	if (at > now && at < *again) *again = at;
	return at <= now;
}

// CNPs go first, then ACKs, other traffic, and the QPs' data in turn.
static size_t choose(picos now, uint8_t *frame, picos *again) {
	if (arp_reply_due) {
		arp_reply_due = false;
		return build_arp(frame, true);
	}
	if (!set.knows_peer_mac) {
		if (!set.arp || !due(ask_arp_at, now, again)) return 0;
		ask_arp_at = now + 100000 * US;
		return build_arp(frame, false);
	}
	EACH(q) {
		run_timers(q, now);
		due(q->tick_at, now, again);
		if (q->marked_in_window) due(q->window_ends, now, again);
		if (!has(q, NO_TIMEOUT) && due(q->timeout_at, now, again)) {
			q->next = q->acked;
			q->timeout_at = NEVER;
		}
	}
	EACH(q) if (q->cnps_sent != q->cnps_queued && due(later(q->cnp_at[q->cnps_sent % CNP_QUEUE], cnps_paused_until), now, again)) return send_cnp(q, frame);
	EACH(q) if ((q->ack_due || q->nak_due) && due(q->paused_until, now, again)) return send_ack(q, frame);
	if (set.other_traffic && due(datagram_at, now, again)) {
		size_t size = build_datagram(frame);
		datagram_at = now + bit_times(8.0 * (size + OVERHEAD) / OTHER_SHARE);
		return size;
	}
	EACH(each) {
		struct qp *q = &qps[(turn + (each - qps)) % set.pair_count];
		if (!due(data_due(q), now, again)) continue;
		turn = q - qps + 1;
		return send_data(q, now, frame);
	}
	return 0;
}

size_t nic_transmit(picos now, uint8_t *frame, picos *again) {
	*again = NEVER;
	if (!due(wire_free_at, now, again)) return 0;
	size_t size = choose(now, frame, again);
	if (size) {
		*again = wire_free_at = later(wire_free_at, now - set.slack) + bit_times(8.0 * (size + OVERHEAD));
		record(now, frame, size);
	}
	return size;
}
