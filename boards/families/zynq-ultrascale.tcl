# The processor block of a Zynq UltraScale+, and the names by which build.tcl connects it.
#
# The boot loader has set up the DDR and the PLLs, so it needs no board preset. The DDR settings
# never reach the chip: they describe 4 GB, so that Vivado offers the memory above 2 GB.
# Both ports have the widths that they have in the boards' own base overlays.

add_ip ps zynq_ultra_ps_e \
    PSU__CRL_APB__PL0_REF_CTRL__SRCSEL IOPLL PSU__CRL_APB__PL0_REF_CTRL__FREQMHZ $clock_mhz \
    PSU__USE__M_AXI_GP0 0 PSU__USE__M_AXI_GP1 0 \
    PSU__USE__M_AXI_GP2 1 PSU__MAXIGP2__DATA_WIDTH 32 \
    PSU__USE__S_AXI_GP2 1 PSU__SAXIGP2__DATA_WIDTH 128 \
    PSU__DDRC__MEMORY_TYPE {DDR 4} PSU__DDRC__BUS_WIDTH {64 Bit} PSU__DDRC__DRAM_WIDTH {16 Bits} \
    PSU__DDRC__DEVICE_CAPACITY {8192 MBits} PSU__DDRC__BG_ADDR_COUNT 1 \
    PSU__DDRC__ROW_ADDR_COUNT 16 PSU__HIGH_ADDRESS__ENABLE 1

array set ps {
    clock        ps/pl_clk0
    reset        ps/pl_resetn0
    master       ps/M_AXI_HPM0_LPD
    master_clock ps/maxihpm0_lpd_aclk
    slave        ps/S_AXI_HP0_FPD
    slave_clock  ps/saxihp0_fpd_aclk
    low_memory   ps/SAXIGP2/HP0_DDR_LOW
    high_memory  ps/SAXIGP2/HP0_DDR_HIGH
}
