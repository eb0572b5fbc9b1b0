"""Arithmetic at a bit a clock: an adder for each product, quotient or root."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed

from grainsort.hdl.staging import divide_step


class SerialStage:
    """One stage of a chain. It takes its operands when `offered`, then works for `steps` cycles.

    Its results hold while it is `done`, until the next stage `takes` them.
    """

    def __init__(self, m: Module, offered: Value, steps: int) -> None:
        self._m, self._steps = m, steps
        self.takes, self.done, self.taken = Signal(), Signal(), Signal()
        self._idle, self._working, left = Signal(init=1), Signal(), Signal(range(steps + 1))
        m.d.comb += self.takes.eq(offered & self._idle)
        with m.If(self.takes):
            m.d.sync += [self._idle.eq(0), self._working.eq(1), left.eq(steps)]
        with m.If(self._working):
            m.d.sync += left.eq(left - 1)
            with m.If(left == 1):
                m.d.sync += [self._working.eq(0), self.done.eq(1)]
        with m.If(self.taken):
            m.d.sync += [self.done.eq(0), self._idle.eq(1)]

    def then(self, steps: int) -> "SerialStage":
        following = SerialStage(self._m, self.done, steps)
        self._m.d.comb += self.taken.eq(following.takes)
        return following

    def held(self, value: Value) -> Signal:
        """A register that starts as `value`."""
        register = Signal(value.shape(), reset_less=True, name="held")
        with self._m.If(self._idle):
            self._m.d.sync += register.eq(value)
        return register

    def step(self, register: Signal, value: Value) -> None:
        with self._m.If(self._working):
            self._m.d.sync += register.eq(value)

    def factor(self, value: Value) -> Value:
        """The bits of `value`, highest first, for `products`. It has fewer bits than `steps`."""
        bits = self.held(Cat(value, Const(0, self._steps - 1 - len(value))))
        self.step(bits, bits << 1)
        return bits[-1]

    def products(
        self, width: int, first: tuple[Value, Value], sign: int, second: tuple[Value, Value]
    ) -> Signal:
        """The sum or difference of two products, each of a `factor` and a `held` value."""
        one, other = (Mux(bit, value, 0) for bit, value in (first, second))
        both = one + other if sign > 0 else one - other
        term, total = self.held(Const(0, both.shape())), self.held(Const(0, signed(width)))
        self.step(term, both)
        self.step(total, (total << 1) + term)
        return total

    def scaled(self, value: Value, weight: Value) -> Value:
        """Signed `value` times `weight`, rounded down. Of its `steps` bits, the top is worth 1."""
        value, bits = self.held(value), self.held(weight)
        total = self.held(Const(0, signed(len(value) + 1)))
        self.step(total, (total >> 1) + Mux(bits[0], value, 0))
        self.step(bits, bits >> 1)
        return total[: len(value)].as_signed()

    def quotient(self, dividend: Value, divisor: Value) -> Signal:
        """Rounded down; it must fit `steps` bits. `divisor` is `held`."""
        top = Cat(dividend[self._steps :], Const(0, len(divisor) + 1))[: len(divisor) + 1]
        remainder, bits = self.held(top), self.held(dividend[: self._steps])
        following = divide_step(remainder, bits[-1], divisor)
        self.step(remainder, following)
        self.step(bits, Cat(~following[-1], bits))
        return bits

    def root(self, value: Value) -> Signal:
        """The square root, rounded down, of a value of up to twice `steps` bits."""
        size = self._steps
        bits = self.held(Cat(value, Const(0, 2 * size))[: 2 * size])
        remainder, root = self.held(Const(0, size + 1)), self.held(Const(0, size))
        widened = Cat(bits[-2:], remainder)
        trial = widened - Cat(Const(1, 2), root)
        self.step(bits, bits << 2)
        self.step(remainder, Mux(trial[-1], widened, trial))
        self.step(root, Cat(~trial[-1], root))
        return root
