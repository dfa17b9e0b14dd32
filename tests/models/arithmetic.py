"""Integer arithmetic with no limit of size. Division truncates toward zero."""

import math
from fractions import Fraction

INTEGER_MODEL = {
    "+": lambda a, b: a + b,
    "-": lambda a, b: a - b,
    "*": lambda a, b: a * b,
    "/": lambda a, b: math.trunc(Fraction(a, b)),
    "%": lambda a, b: a - b * math.trunc(Fraction(a, b)),
}
