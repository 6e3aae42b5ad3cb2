<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rocelab check-nic" tests="44" failures="0" errors="0" skipped="11">
    <testcase classname="receiver" name="receiver.unprovoked">
      <system-out>wanted no CNP without a cause, got 0 CNPs, 0 marks in 1.97 ms</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.answers">
      <system-out>wanted CE draws a CNP, got 48 CNPs for 13297 marks (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.ect">
      <system-out>wanted none for ECT(0), ECT(1), Not-ECT, got 0 CNPs for 1035 packets (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.position">
      <system-out>wanted a CNP for CE on any packet, got CNPs for all 4 kinds of packet (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.count">
      <system-out>wanted at most one CNP a mark, got 9 CNPs for 9 lone marks (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.delay">
      <skipped message="wanted nic.cnp.delay (unstated), got under 128 ns"></skipped>
      <system-out>wanted nic.cnp.delay (unstated), got under 128 ns</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.interval">
      <skipped message="wanted nic.cnp.interval (unstated), got 49.9 us ± 89 ns"></skipped>
      <system-out>wanted nic.cnp.interval (unstated), got 49.9 us ± 89 ns</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.scope">
      <skipped message="wanted nic.cnp.scope (unstated), got qp"></skipped>
      <system-out>wanted nic.cnp.scope (unstated), got qp</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.no-loop">
      <system-out>wanted no CNP for a marked CNP, got 0 CNPs for 8 marked CNPs (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.acks">
      <skipped message="wanted ACKs that a sender would take, got rocelab is not its peer"></skipped>
      <system-out>wanted ACKs that a sender would take, got rocelab is not its peer</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.mac">
      <system-out>wanted addressed as its other frames, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.ip">
      <system-out>wanted a sound header, to the sender, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.udp">
      <system-out>wanted a sound header, to port 4791, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.opcode">
      <system-out>wanted 0x81, got 0x81 in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.version">
      <system-out>wanted BTH version 0, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.pkey">
      <system-out>wanted the data&#39;s partition, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.becn">
      <system-out>wanted set, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.psn">
      <system-out>wanted zero, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.length">
      <system-out>wanted 16 bytes after the BTH, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.reserved">
      <system-out>wanted all zero, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.icrc">
      <system-out>wanted correct, got correct in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.dest-qp">
      <system-out>wanted the sender&#39;s QP, got 0x100 in all 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.dscp">
      <system-out>wanted DSCP 48, got DSCP 48 (4 QPs pass)</system-out>
    </testcase>
    <testcase classname="sender" name="sender.data">
      <skipped message="wanted data that a receiver would take, got rocelab is not its peer"></skipped>
      <system-out>wanted data that a receiver would take, got rocelab is not its peer</system-out>
    </testcase>
    <testcase classname="sender" name="sender.ect">
      <system-out>wanted ECT(0) or ECT(1), got ECT in 247 of 247 (2 QPs pass)</system-out>
    </testcase>
    <testcase classname="sender" name="sender.dscp">
      <system-out>wanted DSCP 26, got DSCP 26 (2 QPs pass)</system-out>
    </testcase>
    <testcase classname="sender" name="sender.cuts">
      <system-out>wanted CNPs lower the rate, got 49.7 Gb/s to 100 Mb/s in 219 CNPs (2 QPs pass), tolerance over 10%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.first-cut">
      <skipped message="wanted nic.dcqcn.cut_scale (unstated), got 50% ± 0.1%"></skipped>
      <system-out>wanted nic.dcqcn.cut_scale (unstated), got 50% ± 0.1%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.reaction">
      <skipped message="wanted nic.dcqcn.cut_period (unstated), got under 857 ns"></skipped>
      <system-out>wanted nic.dcqcn.cut_period (unstated), got under 857 ns</system-out>
    </testcase>
    <testcase classname="sender" name="sender.floor">
      <system-out>wanted the rate settles above zero, got 100 Mb/s ± 980 Kb/s (2 QPs pass)</system-out>
    </testcase>
    <testcase classname="sender" name="sender.recovers">
      <system-out>wanted back to its earlier rate, got 98.4 Gb/s of 99.4 Gb/s after 328 us (2 QPs pass), tolerance 5%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.rate-timer">
      <skipped message="wanted nic.dcqcn.rate_timer (unstated), got 54.7 us ± 670 ns"></skipped>
      <system-out>wanted nic.dcqcn.rate_timer (unstated), got 54.7 us ± 670 ns</system-out>
    </testcase>
    <testcase classname="sender" name="sender.alive">
      <system-out>wanted it does not hang, got still sending (2 QPs pass)</system-out>
    </testcase>
    <testcase classname="sender" name="sender.other-qps">
      <system-out>wanted other QPs keep their rate, got 49.7 Gb/s to 99.3 Gb/s, tolerance 10%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.bad-icrc">
      <system-out>wanted such CNPs are ignored, got 49.7 Gb/s to 49.8 Gb/s (2 QPs pass), tolerance 10%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.unknown-qp">
      <system-out>wanted such CNPs are ignored, got 49.7 Gb/s to 49.7 Gb/s (2 QPs pass), tolerance 10%</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.stops">
      <system-out>wanted a pause stops the data, got priority 3 silent for 336 us, tolerance over 41.9 us</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.quanta">
      <system-out>wanted 336 us and 168 us, got 335 us and 168 us, tolerance 10%</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.resumes">
      <system-out>wanted a resume ends it early, got data 2.1 us after it, tolerance silent under 252 us</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.alone">
      <system-out>wanted other priorities go on, got their longest gap 2.41 us, tolerance under 224 us</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.other-priority">
      <system-out>wanted their pauses stop no data, got longest gap 367 ns, tolerance under 41.9 us</system-out>
    </testcase>
    <testcase classname="recovery" name="recovery.nak">
      <skipped message="wanted a gap draws a NAK, got rocelab is not its peer"></skipped>
      <system-out>wanted a gap draws a NAK, got rocelab is not its peer</system-out>
    </testcase>
    <testcase classname="recovery" name="recovery.go-back">
      <skipped message="wanted a NAK has it go back, got rocelab is not its peer"></skipped>
      <system-out>wanted a NAK has it go back, got rocelab is not its peer</system-out>
    </testcase>
    <testcase classname="recovery" name="recovery.timeout">
      <skipped message="wanted it resends without an ACK, got rocelab is not its peer"></skipped>
      <system-out>wanted it resends without an ACK, got rocelab is not its peer</system-out>
    </testcase>
  </testsuite>
</testsuites>
