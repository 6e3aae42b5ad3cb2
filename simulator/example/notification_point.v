// A DCQCN notification point: it answers RoCEv2 data that arrives marked CE with a CNP.
// It is only that part of a NIC. It acknowledges nothing, and leaves the ICRC of what arrives to the transport.
//
// Both streams are AXI4-Stream without back pressure, with a frame's first byte in bits 7:0.
// 512 bits at 250 MHz carry 100 Gb/s. Frames are untagged IPv4.
`timescale 1ps / 1ps
module notification_point #(
    parameter [47:0] MAC = 48'h02_00_00_00_00_02,
    parameter [31:0] IP = {8'd10, 8'd0, 8'd0, 8'd2},
    parameter [5:0] DSCP = 48,
    parameter INTERVAL = 1000  // cycles between one QP's CNPs; marks inside it are dropped
) (
    input clk,
    input reset,
    input rx_valid,
    input rx_last,
    input [511:0] rx_data,
    output reg tx_valid,
    output reg tx_last,
    output reg [511:0] tx_data,
    output reg [63:0] tx_keep
);
  // The BTH does not say which QP sent a packet, so a table must: our QPs 1 and 2 are paired with 17 and 18.
  localparam QPS = 2;
  function automatic [23:0] peer_qp(input [23:0] qp);
    peer_qp = qp + 16;
  endfunction

  // The bytes of rx_data from an offset on, as a number in network order.
  function automatic [47:0] field(input integer offset, input integer bytes);
    integer i;
    begin
      field = 0;
      for (i = 0; i < bytes; i = i + 1) field = {field[39:0], rx_data[8*(offset+i)+:8]};
    end
  endfunction

  function automatic [15:0] checksum(input [159:0] header);
    integer i;
    reg [19:0] sum;
    begin
      sum = 0;
      for (i = 0; i < 10; i = i + 1) sum = sum + {4'b0, header[16*i+:16]};
      for (i = 0; i < 2; i = i + 1) sum = {4'b0, sum[15:0]} + {16'b0, sum[19:16]};
      checksum = ~sum[15:0];
    end
  endfunction

  // CRC-32 over eight bytes of ones and the packet, with ones in the fields that a switch may change.
  function automatic [31:0] icrc(input [159:0] ip, input [63:0] udp, input [95:0] bth);
    integer i;
    reg [511:0] covered;
    reg [31:0] crc;
    begin
      ip[151:144] = 8'hff;  // DSCP and ECN
      ip[95:88] = 8'hff;  // TTL
      ip[79:64] = 16'hffff;  // checksum
      udp[15:0] = 16'hffff;  // checksum
      bth[63:56] = 8'hff;  // FECN and BECN
      covered = {{64{1'b1}}, ip, udp, bth, 128'b0};
      crc = 32'hffffffff;
      for (i = 0; i < 512; i = i + 1) crc = (crc >> 1) ^ (crc[0] ^ covered[504-i/8*8+i%8] ? 32'hedb88320 : 0);
      icrc = ~{crc[7:0], crc[15:8], crc[23:16], crc[31:24]};
    end
  endfunction

  // The 74 bytes of a CNP, in the order of the stream.
  function automatic [591:0] cnp(input [47:0] to_mac, input [31:0] to_ip, input [23:0] to_qp);
    integer i;
    reg [159:0] ip;
    reg [63:0] udp;
    reg [95:0] bth;
    reg [591:0] frame;
    begin
      ip = {8'h45, DSCP, 2'b10, 16'd60, 16'd0, 16'h4000, 8'd64, 8'd17, 16'd0, IP, to_ip};
      ip[79:64] = checksum(ip);
      udp = {16'hc000, 16'd4791, 16'd40, 16'd0};
      bth = {8'h81, 8'h00, 16'hffff, 8'h40, to_qp, 32'd0};
      frame = {to_mac, MAC, 16'h0800, ip, udp, bth, 128'b0, icrc(ip, udp, bth)};
      for (i = 0; i < 74; i = i + 1) cnp[8*i+:8] = frame[584-8*i+:8];
    end
  endfunction

  reg in_frame;
  reg [47:0] peer_mac[1:QPS];
  reg [31:0] peer_ip[1:QPS];
  reg [15:0] quiet[1:QPS];
  reg [QPS:1] owed;
  reg [79:0] second_beat;
  reg marked, chosen;
  integer qp;

  /* verilator lint_off WIDTH */
  always @(posedge clk) begin
    // Every header is in the first beat. Opcodes up to 0x10 are RC requests and READ responses, so a CNP draws none.
    marked = 0;
    if (rx_valid && !in_frame)
      marked = field(0, 6) == MAC && field(12, 3) == 24'h0800_45 && field(15, 1) % 4 == 3 && field(23, 1) == 17 &&
          field(30, 4) == IP && field(36, 2) == 4791 && field(42, 1) <= 8'h10;
    if (rx_valid) in_frame <= !rx_last;

    chosen = tx_valid && !tx_last;
    tx_valid <= chosen;
    tx_last <= chosen;
    if (chosen) {tx_keep, tx_data} <= {64'h3ff, 432'b0, second_beat};

    for (qp = 1; qp <= QPS; qp = qp + 1) begin
      if (owed[qp] && !chosen) begin
        chosen = 1;
        owed[qp] <= 0;
        tx_valid <= 1;
        tx_keep <= {64{1'b1}};
        {second_beat, tx_data} <= cnp(peer_mac[qp], peer_ip[qp], peer_qp(qp));
      end
      if (quiet[qp] != 0) quiet[qp] <= quiet[qp] - 1;
      else if (marked)
        if (field(47, 3) == qp) begin
          owed[qp] <= 1;
          quiet[qp] <= INTERVAL - 1;
          peer_mac[qp] <= field(6, 6);
          peer_ip[qp] <= field(26, 4);
        end
      if (reset) quiet[qp] <= 0;
    end
    if (reset) {in_frame, owed, tx_valid, tx_last} <= 0;
  end
endmodule
