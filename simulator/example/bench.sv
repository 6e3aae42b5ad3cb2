// Stands where the Ethernet MAC would, and joins the design's two streams to rocelab.
`timescale 1ps / 1ps
module bench;
  import "DPI-C" function chandle rocelab_connect(string socket_path);
  import "DPI-C" function int rocelab_advance(chandle link, longint unsigned now);
  import "DPI-C" function string rocelab_error(chandle link);
  import "DPI-C" function int rocelab_receive(chandle link);
  import "DPI-C" function void rocelab_read(chandle link, output bit [511:0] bytes, input int count);
  import "DPI-C" function void rocelab_write(chandle link, bit [511:0] bytes, int count);
  import "DPI-C" function void rocelab_send(chandle link);

  bit clk = 0, reset = 1, rx_valid = 0, rx_last = 0;
  bit [511:0] rx_data;
  wire tx_valid, tx_last;
  wire [511:0] tx_data;
  wire [63:0] tx_keep;
  notification_point design_under_test (.*);

  string socket_path = "nic.sock";
  chandle link;
  int bytes_left = 0;

  initial begin
    if ($value$plusargs("socket=%s", socket_path) == 0) $display("no +socket=PATH, so it is %s", socket_path);
    link = rocelab_connect(socket_path);
    while (rocelab_advance(link, $time) != 0) begin
      if (!reset) begin
        if (bytes_left <= 0) bytes_left = rocelab_receive(link);
        rx_valid = bytes_left > 0;
        rx_last  = bytes_left <= 64;
        if (rx_valid) rocelab_read(link, rx_data, 64);
        bytes_left -= 64;

        if (tx_valid) rocelab_write(link, tx_data, $countones(tx_keep));
        if (tx_valid && tx_last) rocelab_send(link);
      end
      #2000 clk = 1;
      #2000 clk = 0;
      reset = 0;
    end
    if (rocelab_error(link) != "") $fatal(1, "%s", rocelab_error(link));
    $finish;
  end
endmodule
