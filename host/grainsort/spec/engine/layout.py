"""The engine's size, its memories and its step word. The HDL and the compiler both read this."""

import enum
from dataclasses import dataclass

from grainsort.program.ellipsoids import MAX_AXES
from grainsort.program.operations import MAX_VALUE_BITS
from grainsort.program.program import MAX_SCORE_BITS
from grainsort.program.scaling import CODE_BITS
from grainsort.spec.ellipsoids import CENTRE_FIELDS, weight_fields
from grainsort.spec.fields import BitFields

FORMAT = 2  # raise it with any change to this file or to the pipeline's timing

LANES = 20
OPERAND_BITS = 18  # of whatever is multiplied, and of table entries
MAX_FEATURES = 512
MAX_STEPS = 2048
FETCH_STEPS = 2  # a step acts this many steps after it is fetched
ROUNDS = 2  # of the schedule, at most, for a kernel
_PART_BITS = 31  # a bus word less its parity bit


@dataclass(frozen=True)
class Bank:
    """A memory of the model. Its rows are cut into parts, and each part is a page on the bus.

    A page's word is the part's bits and, above them, a bit that makes its parity odd.
    """

    first_page: int
    rows: int
    bits: int

    @property
    def pages(self) -> range:
        return range(self.first_page, self.first_page - (-self.bits // _PART_BITS))

    @property
    def part_bits(self) -> int:
        return -(-self.bits // len(self.pages))

    @property
    def address_bits(self) -> int:
        return (self.rows - 1).bit_length()

    def word(self, value: int, page: int) -> int:
        """What `page` holds of a row with this value."""
        part = (value >> self.part_bits * (page - self.first_page)) % (1 << self.part_bits)
        return part | (part.bit_count() + 1) % 2 << self.part_bits


WEIGHTS = tuple(Bank(lane, MAX_STEPS, OPERAND_BITS) for lane in range(LANES))  # a row a step
BIASES = Bank(LANES, MAX_STEPS, MAX_VALUE_BITS)
LIMITS = Bank(BIASES.pages.stop, 256, 2 * MAX_SCORE_BITS)  # low, then high
TABLES = Bank(LIMITS.pages.stop, 8192, OPERAND_BITS)
BOXES = Bank(TABLES.pages.stop, 2048, 4 * CODE_BITS)  # low and high of two features, by class
CENTRES = Bank(BOXES.pages.stop, BOXES.rows, CENTRE_FIELDS.bits)
AXES = Bank(CENTRES.pages.stop, BOXES.rows, weight_fields(MAX_AXES).bits)
GATE = BOXES, CENTRES, AXES


class Origin(enum.Enum):
    VALUE = 0
    EVEN_CODE = 1
    ODD_CODE = 2
    SUM = 3  # a lane's captured sum, plus a bias


class Peak(enum.Enum):
    HOLD = 0
    START = 1
    RAISE = 2


@dataclass(frozen=True)
class StepField:
    """Part of the step word. It acts `stage` steps after the work that it belongs to began."""

    bits: int
    stage: int


_ADDRESS_BITS = BIASES.address_bits
_LANE_BITS = LANES.bit_length()

STEP = {
    # The element pipeline: fetch, multiply or add a bias, maximum, shift, clamp, look up, store.
    "left": StepField(_ADDRESS_BITS, 0),  # of a value, a pair of codes or a bias
    "right": StepField(_ADDRESS_BITS, 0),
    "read_bias": StepField(1, 0),
    "origin": StepField(2, 1),
    "lane": StepField(_LANE_BITS, 1),
    "multiply": StepField(1, 3),
    "peak": StepField(2, 4),
    "limits": StepField(LIMITS.address_bits, 4),  # 0 reads none
    "shift": StepField(6, 5),
    "clamp": StepField(1, 6),
    "table": StepField(TABLES.address_bits, 7),  # added to the value
    "read_table": StepField(ROUNDS, 8),  # this and `score` have a bit for each round
    "take_entry": StepField(1, 9),
    "score": StepField(ROUNDS, 9),
    # The lanes: fetch, latch, multiply, accumulate.
    "operand": StepField(_ADDRESS_BITS, 0),
    "lanes": StepField(_LANE_BITS, 0),  # how many read a weight
    "accumulate": StepField(1, 2),  # this and `capture` reach the lanes in the next cycle
    "capture": StepField(1, 0),  # sets the sums aside and clears them
}
STORE_STAGE = 10  # every step stores what leaves the element pipeline, at its own address
STEP_WORD = BitFields({name: field.bits for name, field in STEP.items()})

STEPS = Bank(AXES.pages.stop, MAX_STEPS, STEP_WORD.bits)
BANKS = (*WEIGHTS, BIASES, LIMITS, TABLES, *GATE, STEPS)


@dataclass(frozen=True)
class Size:
    """How many rows are built. Addresses keep their width, so one image serves every size."""

    steps: int
    boxes: int

    def rows_of(self, bank: Bank) -> int:
        if bank in (LIMITS, TABLES):
            return bank.rows
        return self.boxes if bank in GATE else self.steps


FULL = Size(MAX_STEPS, BOXES.rows)
# The line has few features, and needs the block RAM for its pixels.
ON_THE_LINE = Size(1024, 512)
