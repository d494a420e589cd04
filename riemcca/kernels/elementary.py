"""Elementary functions on lanes, good to a few units in the last place.

LLVM would call libm once a lane. These reduce the range and sum a Taylor series instead.
"""

from math import factorial, pi

import numpy as np

from .lanes import exponent, low_bits_as_exponent, rint, sqrt, where
from .sweep import Number, inline

# Constants in two parts, of which the first has trailing zeros so that its whole multiples are exact.
LN2 = (0.693145751953125, 1.4286068203094173e-06)
PI = (3.1415926218032837, 3.178650954705639e-08)

_EXP = tuple(1 / factorial(k) for k in range(14))
_ATANH = tuple(1 / (2 * k + 1) for k in range(11))
_ATAN = tuple((-1) ** k / (2 * k + 1) for k in range(20))
_SINC = tuple((-1) ** k / factorial(2 * k + 1) for k in range(11))
_COS = tuple((-1) ** k / factorial(2 * k) for k in range(12))


@inline
def series(x: Number, coefficients: tuple[float, ...]) -> Number:
    result = coefficients[-1]
    for k in range(len(coefficients) - 2, -1, -1):
        result = result * x + coefficients[k]
    return result


@inline
def _power_of_two(k: Number) -> Number:
    return low_bits_as_exponent(k + (2.0**52 + 1023))


@inline
def exp(x: Number) -> Number:
    k = rint(x * (1 / (LN2[0] + LN2[1])))
    value = series(x - k * LN2[0] - k * LN2[1], _EXP) * _power_of_two(k)
    return where(x > 708.0, np.inf, where(x < -708.0, 0.0, value))


@inline
def log(x: Number) -> Number:
    """NaN unless ``x`` is positive."""
    k = exponent(x * 2.0**0.5) - 1023.0
    mantissa = x * _power_of_two(-k)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    return where(x > 1e-300, k * LN2[0] + (2.0 * s * series(s * s, _ATANH) + k * LN2[1]), np.nan)


@inline
def sincos(x: Number) -> tuple[Number, Number, Number]:
    """``sin x``, ``cos x`` and ``sin x / x``."""
    k = rint(x * (1 / pi))
    r = x - k * PI[0] - k * PI[1]
    sign = 1.0 - 2.0 * abs(k - 2.0 * rint(0.5 * k))
    sinc = series(r * r, _SINC)
    return sign * r * sinc, sign * series(r * r, _COS), where(abs(k) < 0.5, sinc, sign * r * sinc / x)


@inline
def arc(sine2: Number, cosine: Number) -> tuple[Number, Number]:
    """An angle ``d`` in [0, π] and ``d / sin d``, from its squared sine and its cosine."""
    sine = sqrt(sine2 + 1e-300)
    steep = sine > abs(cosine)
    low, high = where(steep, abs(cosine), sine), where(steep, sine, abs(cosine))
    far = low > (2.0**0.5 - 1) * high
    z = where(far, low - high, low) / where(far, low + high, high)
    angle = z * series(z * z, _ATAN) + where(far, pi / 4, 0.0)
    angle = where(steep, pi / 2 - angle, angle)
    angle = where(cosine < 0.0, pi - angle, angle)
    return angle, angle / sine


@inline
def bend(sine2: Number, cosine: Number, ratio: Number) -> Number:
    """``(1 - d cot d) / sin² d``, with ``ratio = d / sin d``; a series where the difference loses digits."""
    near = series(sine2, (1 / 3, 2 / 15, 8 / 105, 16 / 315, 128 / 3465))
    return where(cosine > 0.9995, near, (1.0 - ratio * cosine) / (sine2 + 1e-100))
