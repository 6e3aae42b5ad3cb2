"""bench.sv for cocotb 2. 'python3 bench.py' runs it under Icarus Verilog, against nic.sock in this folder."""

import sys
from pathlib import Path

import cocotb
from cocotb.triggers import Timer
from cocotb.utils import get_sim_time
from cocotb_tools.runner import get_runner

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent))
import rocelab


async def cycle(dut):
    for level in (0, 1):
        dut.clk.value = level
        await Timer(2000, "ps")


@cocotb.test()
async def check_nic(dut):
    dut.reset.value, dut.rx_valid.value = 1, 0
    await cycle(dut)
    dut.reset.value = 0

    arriving = leaving = b""
    with rocelab.Link(HERE / "nic.sock") as link:
        while link.advance(get_sim_time("ps")):
            arriving = arriving or link.receive() or b""
            dut.rx_valid.value = bool(arriving)
            dut.rx_last.value = len(arriving) <= 64
            dut.rx_data.value = int.from_bytes(arriving[:64], "little")
            arriving = arriving[64:]

            if dut.tx_valid.value:
                leaving += int(dut.tx_data.value).to_bytes(64, "little")[: int(dut.tx_keep.value).bit_length()]
                if dut.tx_last.value:
                    link.send(leaving)
                    leaving = b""
            await cycle(dut)


if __name__ == "__main__":
    runner = get_runner("icarus")
    runner.build(sources=[HERE / "notification_point.v"], hdl_toplevel="notification_point", build_dir=HERE / "sim_build")
    runner.test(hdl_toplevel="notification_point", test_module="bench")
