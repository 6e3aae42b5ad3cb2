<?xml version="1.0" encoding="UTF-8"?>
<testsuites>
  <testsuite name="rocelab check-switch" tests="20" failures="0" errors="0" skipped="3">
    <testcase classname="frame" name="frame.unchanged">
      <system-out>wanted only ECN changes, got all 161155</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.ect0">
      <system-out>wanted ECT(0) is marked, got 380 of 715 marked</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.ect1">
      <system-out>wanted ECT(1) is marked alike, got 423 of 795 marked</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.not-ect">
      <system-out>wanted Not-ECT stays so, got all 808</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.ce">
      <system-out>wanted CE stays so, got all 755</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.before-pause">
      <system-out>wanted marks below the pause line, got marks with no pause</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.kmin">
      <system-out>wanted 12.5 KB, got 12.4 KB ± 370 B, tolerance 10%</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.kmax">
      <system-out>wanted 500 KB, got 500 KB ± 2.5 KB, tolerance 10%</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.pmax">
      <system-out>wanted 50%, got 49.8% ± 1.6%, tolerance 10%</system-out>
    </testcase>
    <testcase classname="ecn" name="ecn.at">
      <system-out>wanted dequeue, got dequeue</system-out>
    </testcase>
    <testcase classname="buffer" name="buffer.cell">
      <system-out>wanted 1 B, got 1 B, tolerance 8 B</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.lossless">
      <system-out>wanted no loss, with 25 frames past the pause line, got room for 26</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.priorities">
      <system-out>wanted DSCP 24-31 in priority 3, got DSCP 24-31 in priority 3</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.pause-at">
      <system-out>wanted 444 KB, got 445 KB ± 670 B, tolerance 10%</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.resume-at">
      <system-out>wanted 443 KB, got 443 KB ± 550 B, tolerance 10%</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.headroom">
      <system-out>wanted 28.4 KB, got 28.8 KB ± 550 B, tolerance 10%</system-out>
    </testcase>
    <testcase classname="pfc" name="pfc.alpha">
      <system-out>wanted 0.125, got 0.123 ± 0.005, tolerance 10%</system-out>
    </testcase>
    <testcase classname="watchdog" name="watchdog.action">
      <skipped message="wanted its action, got left out"></skipped>
      <system-out>wanted its action, got left out</system-out>
    </testcase>
    <testcase classname="watchdog" name="watchdog.detect">
      <skipped message="wanted its time to detect, got left out"></skipped>
      <system-out>wanted its time to detect, got left out</system-out>
    </testcase>
    <testcase classname="watchdog" name="watchdog.restore">
      <skipped message="wanted its time to restore, got left out"></skipped>
      <system-out>wanted its time to restore, got left out</system-out>
    </testcase>
  </testsuite>
</testsuites>
