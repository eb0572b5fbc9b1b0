# Takes Vivado's place: runs the script that is its last argument, and records every command.
# It takes the run's outcome from FREQ_HZ, PROGRESS, WNS, WHS and SLACK in the environment.

set log [open calls.tsv w]
fconfigure $log -buffering line
proc record {args} { puts $::log [join $args \t] }

foreach name {
    create_project add_files update_compile_order create_bd_design set_property
    make_bd_intf_pins_external connect_bd_intf_net connect_bd_net assign_bd_address
    validate_bd_design save_bd_design wait_on_run open_run report_utilization report_timing_summary
    read_verilog read_xdc synth_design opt_design place_design route_design write_checkpoint
} { interp alias {} $name {} record $name }
foreach name {
    get_bd_pins get_bd_intf_pins get_bd_addr_spaces get_bd_addr_segs get_files get_runs get_timing_paths
} { proc $name {path} { return $path } }
foreach name {create_bd_cell create_bd_port make_wrapper} {
    proc $name {args} { record [lindex [info level 0] 0] {*}$args; lindex $args end }
}
proc get_ipdefs {all pattern} { lmap version {3.10 3.5} { string map [list * $version] $pattern } }
proc current_fileset {} { return sources_1 }
proc get_property {name run} { return $::env([lindex [split $name .] end]) }

proc launch_runs {args} {
    record launch_runs {*}$args
    foreach path {
        vivado/grainsort.runs/impl_1/system_wrapper.bit
        vivado/grainsort.gen/sources_1/bd/system/hw_handoff/system.hwh
    } {
        file mkdir [file dirname $path]
        close [open $path w]
    }
}

source [lindex $argv end]
