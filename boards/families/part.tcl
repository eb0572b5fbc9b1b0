# Places and routes the bare core for one chip, with no pins, and reports its size and timing:
#
#     vivado -mode batch -source build.tcl
#
# Checked against stand-ins for Vivado's commands; not yet run in Vivado.

cd [file dirname [file normalize [info script]]]
source settings.tcl

read_verilog $top.v
read_xdc -mode out_of_context constraints.xdc
synth_design -top $top -part $part -mode out_of_context
opt_design
place_design
route_design
report_utilization -file utilisation.txt
report_timing_summary -file timing.txt

set slack [get_property SLACK [get_timing_paths -setup]]
if {![string is double -strict $slack] || $slack < 0} {
    puts stderr "ERROR: timing failed: the worst setup slack is '$slack' ns; see timing.txt"
    exit 1
}
write_checkpoint -force $top.dcp
puts "Wrote $top.dcp, utilisation.txt and timing.txt"
