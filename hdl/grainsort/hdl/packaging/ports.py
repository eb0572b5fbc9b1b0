"""What each port of the generated modules carries, and when."""

from grainsort.hdl.design import Design
from grainsort.hdl.registers import READ_CYCLES
from grainsort.spec.line import bar, camera
from grainsort.spec.records import OUTCOME, PLACE, SUMMARY

_KERNELS = "a kernel's signed 16-bit codes, two in each word, the first in the low half"
_RECORDS = f"a record: a signed word for each class's score, then ({SUMMARY})"
_CLOCK = {"clk": "clock, rising edge", "rst": "synchronous reset, active high"}
_AXI_LITE = {
    "aclk": "clock, rising edge",
    "aresetn": "synchronous reset, active low",
    "s_axi_awaddr": "AXI4-Lite: the byte offset of a register; see registers.md",
    "s_axi_awvalid": "a write waits until both this and s_axi_wvalid are high",
    "s_axi_awready": "1 cycle after that, once earlier accesses have been answered",
    "s_axi_wdata": "the word to write",
    "s_axi_wstrb": "a write changes nothing unless all four are high",
    "s_axi_wvalid": "s_axi_wdata is valid",
    "s_axi_wready": "together with s_axi_awready",
    "s_axi_bresp": "always OKAY",
    "s_axi_bvalid": "1 cycle after s_axi_awready",
    "s_axi_bready": "takes the response",
    "s_axi_araddr": "the byte offset of a register",
    "s_axi_arvalid": "asks for a read",
    "s_axi_arready": "1 cycle after that, once earlier accesses have been answered",
    "s_axi_rdata": "the word read; 0 where there is no register",
    "s_axi_rresp": "always OKAY",
    "s_axi_rvalid": f"{READ_CYCLES + 1} cycles after s_axi_arready",
    "s_axi_rready": "takes the word",
}


def _handshake(valid: str, ready: str, timing: str = "") -> dict[str, str]:
    return {valid: timing or "a word is offered", ready: f"the word moves if {valid} is high too"}


def _axi_stream(port: str, data: str, last: str, timing: str = "") -> dict[str, str]:
    words = {f"{port}_tdata": f"AXI4-Stream: {data}", f"{port}_tlast": last}
    return words | _handshake(f"{port}_tvalid", f"{port}_tready", timing)


def port_meanings(design: Design, module: str, latency: int) -> dict[str, str]:
    """In the order in which to read them."""
    if module == design.core_module:
        return _unrolled(latency) if design.datapath else _engine()
    if module == design.line_module:
        return _AXI_LITE | _line()
    timing = "in the kernels' order, after the manifest's latency_cycles"
    if design.datapath:
        timing = f"in the kernels' order, after the core's {latency} cycles and those of the shell"
    return (
        _AXI_LITE
        | _axi_stream("s_axis", _KERNELS, "ends a packet of any number of kernels")
        | _axi_stream("m_axis", _RECORDS, "ends that packet's records", timing)
    )


def _unrolled(latency: int) -> dict[str, str]:
    return _CLOCK | {
        "in_data": "the features, in two's complement, as listed above",
        "in_valid": "a kernel is offered",
        "in_ready": "it is taken; low only while a result waits, and within that cycle",
        "out_class": "unsigned: the class with the best score, the lowest on a tie",
        "out_scores": "in two's complement, as listed above",
        "out_valid": f"{latency} cycles after the kernel was taken, plus any stalls",
        "out_ready": "takes the result; while a result waits, the whole pipeline holds",
    }


def _engine() -> dict[str, str]:
    return _CLOCK | {
        "i_payload": f"bits 31 to 0: {_KERNELS}; 32 ends the kernel, and 33 its batch",
        **_handshake("i_valid", "i_ready"),
        "o_payload": f"bits 31 to 0: {_RECORDS}; 32 ends the record, and 33 its batch",
        **_handshake("o_valid", "o_ready", "in the kernels' order; the delay depends on the model"),
        "bus_address": "the byte offset of a register; it must hold until a read's word is taken",
        "bus_write": "a pulse of 1 cycle",
        "bus_write_data": "the word to write",
        "bus_read": "a pulse of 1 cycle",
        "bus_read_data": f"the word, {READ_CYCLES} cycles after bus_read",
        "kernel_words": "unsigned: the words in a kernel of the loaded model",
        "soft_reset": "empties the streams; the model stays",
        "healthy": "high while a model is armed and undamaged",
    }


def _line() -> dict[str, str]:
    pixels = "one pixel: green in bits 7 to 0, then blue, then red"
    records = f"{_RECORDS}, its place ({PLACE}), its codes and its outcome ({OUTCOME})"
    data, clock, latch, enable = bar.PINS
    return {
        **_axi_stream("s_axis", pixels, "ends a line of pixels"),
        **_axi_stream("m_axis", records, "ends a packet", "once its object has been judged"),
        "trigger": "asynchronous; with the trigger mode, a rising edge gives a line's time",
        "valves": "high opens a valve, at the delay that the registers set; low unless armed",
        data: "the valve bar's serial data",
        clock: f"the bar's shift clock, rising edge, with a period of {bar.BIT_CYCLES} cycles",
        latch: "rises after each whole word for the bar",
        enable: "high lets the bar's valves open",
        "healthy": "high from arming until any fault",
        "verdict": "a pulse of 1 cycle as each object is judged",
        camera.CLOCK_PIN: "the camera's pixel clock, unrelated to aclk",
        "camera_data": "the pixel, in the format that was given to --camera",
        "camera_line_valid": "high during a line's pixels",
        "camera_frame_valid": "high during a frame",
        "line_trigger": "a square wave at the line rate, for the camera",
        "encoder_a": "asynchronous: the belt's quadrature encoder",
        "encoder_b": "its other phase",
        **_axi_stream(camera.CAPTURE_PORT, "copies of the camera's lines", "ends a packet"),
    }
