# Makes grainsort.bit and grainsort.hwh for the board that settings.tcl names:
#
#     vivado -mode batch -source build.tcl
#
# Checked against stand-ins for Vivado's commands; not yet run in Vivado or on a board.

cd [file dirname [file normalize [info script]]]
source settings.tcl

proc fail {message} {
    puts stderr "ERROR: $message"
    exit 1
}

proc add_ip {name kind args} {
    # Each Vivado has its own version of the processor block.
    set versions [lsort -dictionary [get_ipdefs -all xilinx.com:ip:$kind:*]]
    if {![llength $versions]} { fail "this Vivado has no $kind; install its support for $::part" }
    set cell [create_bd_cell -type ip -vlnv [lindex $versions end] $name]
    set settings {}
    foreach {key value} $args { lappend settings CONFIG.$key $value }
    if {[llength $settings]} { set_property -dict $settings $cell }
}

proc fan_out {source args} {
    foreach sink $args { connect_bd_net [get_bd_pins $source] [get_bd_pins $sink] }
}

proc map {space segment offset range} {
    assign_bd_address -offset $offset -range $range \
        -target_address_space [get_bd_addr_spaces $space] [get_bd_addr_segs $segment]
}

proc map_memory {space} {
    map $space $::ps(low_memory) 0x00000000 $::memory_bytes
    if {[llength $::high_memory]} { map $space $::ps(high_memory) {*}$::high_memory }
}

create_project -force grainsort vivado -part $part
add_files -norecurse $top.v
add_files -fileset constrs_1 -norecurse constraints.xdc
update_compile_order -fileset sources_1
create_bd_design system

source processor.tcl
add_ip dma axi_dma \
    c_include_sg 0 c_sg_include_stscntrl_strm 0 c_sg_length_width 26 \
    c_addr_width $address_bits c_m_axis_mm2s_tdata_width $stream_bits
set has_capture [expr {$capture_base ne ""}]
add_ip control axi_interconnect NUM_SI 1 NUM_MI [expr {2 + $has_capture}]
add_ip memory axi_interconnect NUM_SI [expr {2 + $has_capture}] NUM_MI 1
add_ip resets proc_sys_reset
create_bd_cell -type module -reference $top sorter

foreach {master slave} [subst {
    $ps(master)      control/S00_AXI
    control/M00_AXI  sorter/s_axi
    control/M01_AXI  dma/S_AXI_LITE
    dma/M_AXIS_MM2S  sorter/s_axis
    sorter/m_axis    dma/S_AXIS_S2MM
    dma/M_AXI_MM2S   memory/S00_AXI
    dma/M_AXI_S2MM   memory/S01_AXI
    memory/M00_AXI   $ps(slave)
}] {
    connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
}

fan_out $ps(clock) $ps(master_clock) $ps(slave_clock) resets/slowest_sync_clk sorter/aclk \
    dma/s_axi_lite_aclk dma/m_axi_mm2s_aclk dma/m_axi_s2mm_aclk \
    control/ACLK control/S00_ACLK control/M00_ACLK control/M01_ACLK \
    memory/ACLK memory/S00_ACLK memory/S01_ACLK memory/M00_ACLK
fan_out $ps(reset) resets/ext_reset_in
fan_out resets/interconnect_aresetn control/ARESETN memory/ARESETN
fan_out resets/peripheral_aresetn sorter/aresetn dma/axi_resetn \
    control/S00_ARESETN control/M00_ARESETN control/M01_ARESETN \
    memory/S00_ARESETN memory/S01_ARESETN memory/M00_ARESETN

foreach {name direction bits} $pins {
    set range [expr {$bits > 1 ? [list -from [expr {$bits - 1}] -to 0] : {}}]
    connect_bd_net [create_bd_port -dir $direction {*}$range $name] [get_bd_pins sorter/$name]
}

map ps/Data sorter/s_axi/reg0 $shell_base $span
map ps/Data dma/S_AXI_LITE/Reg $dma_base $span
map_memory dma/Data_MM2S
map_memory dma/Data_S2MM

# The camera port's lines reach memory through a DMA of their own, so they never delay a record.
if {$has_capture} {
    add_ip capture axi_dma \
        c_include_sg 0 c_sg_include_stscntrl_strm 0 c_sg_length_width 26 c_include_mm2s 0 \
        c_addr_width $address_bits c_m_axi_s2mm_data_width 64 c_s2mm_burst_size 64
    foreach {master slave} {
        control/M02_AXI        capture/S_AXI_LITE
        sorter/m_axis_capture  capture/S_AXIS_S2MM
        capture/M_AXI_S2MM     memory/S02_AXI
    } {
        connect_bd_intf_net [get_bd_intf_pins $master] [get_bd_intf_pins $slave]
    }
    fan_out $ps(clock) capture/s_axi_lite_aclk capture/m_axi_s2mm_aclk \
        control/M02_ACLK memory/S02_ACLK
    fan_out resets/peripheral_aresetn capture/axi_resetn control/M02_ARESETN memory/S02_ARESETN
    map ps/Data capture/S_AXI_LITE/Reg $capture_base $span
    map_memory capture/Data_S2MM
}

validate_bd_design
# The driver sets the clock itself, so timing must not be checked at another.
set hertz [get_property CONFIG.FREQ_HZ [get_bd_pins $ps(clock)]]
if {abs($hertz / 1e6 - $clock_mhz) > 0.01 * $clock_mhz} {
    fail "the processor block gives $hertz Hz in place of $clock_mhz MHz; see processor.tcl"
}
save_bd_design
add_files -norecurse [make_wrapper -top -files [get_files system.bd]]
set_property top system_wrapper [current_fileset]
update_compile_order -fileset sources_1

launch_runs impl_1 -to_step write_bitstream -jobs 2
wait_on_run impl_1
set run [get_runs impl_1]
if {[get_property PROGRESS $run] ne "100%"} {
    fail "implementation failed; see the logs under vivado/grainsort.runs"
}
open_run impl_1
report_utilization -file utilisation.txt
report_timing_summary -file timing.txt

# Vivado writes a bitstream even when timing fails.
foreach {check statistic} {setup WNS hold WHS} {
    set slack [get_property STATS.$statistic $run]
    if {![string is double -strict $slack] || $slack < 0} {
        fail "timing failed: the worst $check slack is '$slack' ns; see timing.txt"
    }
}
file copy -force vivado/grainsort.gen/sources_1/bd/system/hw_handoff/system.hwh grainsort.hwh
file copy -force vivado/grainsort.runs/impl_1/system_wrapper.bit grainsort.bit
puts "Wrote grainsort.bit and grainsort.hwh"
