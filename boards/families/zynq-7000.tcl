# The processor block of a Zynq 7000, and the names by which build.tcl connects it.
# PYNQ's boot loader has set up the DDR and the PLLs, so it needs no board preset.

add_ip ps processing_system7 \
    PCW_CRYSTAL_PERIPHERAL_FREQMHZ 50 PCW_APU_PERIPHERAL_FREQMHZ $processor_mhz \
    PCW_FPGA0_PERIPHERAL_FREQMHZ $clock_mhz \
    PCW_USE_M_AXI_GP0 1 PCW_USE_S_AXI_HP0 1 PCW_S_AXI_HP0_DATA_WIDTH 64
make_bd_intf_pins_external [get_bd_intf_pins ps/DDR]
make_bd_intf_pins_external [get_bd_intf_pins ps/FIXED_IO]

array set ps {
    clock        ps/FCLK_CLK0
    reset        ps/FCLK_RESET0_N
    master       ps/M_AXI_GP0
    master_clock ps/M_AXI_GP0_ACLK
    slave        ps/S_AXI_HP0
    slave_clock  ps/S_AXI_HP0_ACLK
    low_memory   ps/S_AXI_HP0/HP0_DDR_LOWOCM
}
