<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rocelab check-nic" tests="29" failures="0" errors="0" skipped="6">
    <testcase classname="receiver" name="receiver.unprovoked">
      <system-out>wanted no CNP without a cause, got 0 CNPs, 0 marks in 1.97 ms</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.answers">
      <system-out>wanted CE draws a CNP, got 48 CNPs for 13297 marks</system-out>
    </testcase>
    <testcase classname="receiver" name="receiver.count">
      <system-out>wanted at most one CNP a mark, got 9 CNPs for 9 lone marks</system-out>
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
      <system-out>wanted no CNP for a marked CNP, got 0 CNPs for 8 marked CNPs</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.opcode">
      <system-out>wanted 0x81, got 0x81 in all 48</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.length">
      <system-out>wanted 16 bytes after the BTH, got 16 bytes in all 48</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.reserved">
      <system-out>wanted all zero, got zero in all 48</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.icrc">
      <system-out>wanted correct, got correct in all 48</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.dest-qp">
      <system-out>wanted the sender&#39;s QP, got 0x100 in all 48</system-out>
    </testcase>
    <testcase classname="cnp" name="cnp.dscp">
      <system-out>wanted DSCP 48, got DSCP 48</system-out>
    </testcase>
    <testcase classname="sender" name="sender.ect">
      <system-out>wanted ECT(0) or ECT(1), got ECT in 494 of 494</system-out>
    </testcase>
    <testcase classname="sender" name="sender.dscp">
      <system-out>wanted DSCP 26, got DSCP 26</system-out>
    </testcase>
    <testcase classname="sender" name="sender.cuts">
      <system-out>wanted CNPs lower the rate, got 49.7 Gb/s to 100 Mb/s in 219 CNPs, tolerance over 10%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.first-cut">
      <skipped message="wanted nic.dcqcn.cut_scale (unstated), got 50% ± 0.1%"></skipped>
      <system-out>wanted nic.dcqcn.cut_scale (unstated), got 50% ± 0.1%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.reaction">
      <skipped message="wanted nic.dcqcn.cut_period (unstated), got under 710 ns"></skipped>
      <system-out>wanted nic.dcqcn.cut_period (unstated), got under 710 ns</system-out>
    </testcase>
    <testcase classname="sender" name="sender.floor">
      <system-out>wanted the rate settles above zero, got 100 Mb/s ± 100 Kb/s</system-out>
    </testcase>
    <testcase classname="sender" name="sender.recovers">
      <system-out>wanted the rate rises again, got 85% back after 170 us, tolerance within 200 ms</system-out>
    </testcase>
    <testcase classname="sender" name="sender.rate-timer">
      <skipped message="wanted nic.dcqcn.rate_timer (unstated), got 54.9 us ± 700 ns"></skipped>
      <system-out>wanted nic.dcqcn.rate_timer (unstated), got 54.9 us ± 700 ns</system-out>
    </testcase>
    <testcase classname="sender" name="sender.other-qps">
      <system-out>wanted other QPs keep their rate, got 49.7 Gb/s to 99.4 Gb/s, tolerance 10%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.bad-icrc">
      <system-out>wanted such CNPs are ignored, got 49.7 Gb/s to 49.7 Gb/s, tolerance 10%</system-out>
    </testcase>
    <testcase classname="sender" name="sender.unknown-qp">
      <system-out>wanted such CNPs are ignored, got 49.7 Gb/s to 49.7 Gb/s, tolerance 10%</system-out>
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
  </testsuite>
</testsuites>
