"""Real and simulated pairs of views. Each is a `Bunch` with ``X``, ``Y``, ``x_space`` and ``y_space``."""

from .banana import make_banana
from .emg import load_emg
from .fields import make_spd_fields
from .hand import make_hand

__all__ = ["load_emg", "make_banana", "make_hand", "make_spd_fields"]
