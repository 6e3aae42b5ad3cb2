"""A notification point on the Python client, for QP 1 paired with 1. scapy builds its CNP.

usage: notification_point.py SOCKET
"""
import sys

import rocelab
from scapy.contrib.roce import cnp
from scapy.layers.inet import IP, UDP
from scapy.layers.l2 import Ether

STEP, INTERVAL = 1_000_000, 50_000_000
CNP = Ether(src="02:00:00:00:00:02", dst="02:00:00:00:00:01") / IP(src="10.0.0.2", dst="10.0.0.1", tos=0xC2, flags="DF") / UDP(sport=0, dport=4791, chksum=0) / cnp(1)

with rocelab.Link(sys.argv[1]) as link:
    print(link.rate_bps, link.delay_ps)
    now = quiet_until = 0
    while link.advance(now):
        for frame in iter(link.receive, None):
            if frame[12:14] == b"\x08\x00" and frame[15] & 3 == 3 and frame[42] <= 0x10 and now >= quiet_until:
                link.send(CNP)
                quiet_until = now + INTERVAL
        now += STEP
