# Builds the example with Verilator 5.
obj_dir/Vbench: bench.sv notification_point.v ../rocelab.c ../rocelab.h
	verilator --binary -j 0 -O3 -MAKEFLAGS OPT_FAST=-O2 bench.sv notification_point.v "$(CURDIR)/../rocelab.c"
