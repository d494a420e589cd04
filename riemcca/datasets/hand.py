"""A robot hand that closes, simulated in MuJoCo (Chung 2024, Section 6.1)."""

from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation
from sklearn.utils import Bunch

from ..geometry.base import Array
from ..geometry.products import combine
from ..parameters import count, generator
from .arguments import check_sizes

MODEL = Path(__file__).with_name("hand.xml")
GRASP = 1.2  # Radians: where the servos' targets end, about each joint's axis of flexion.


def make_hand(
    n_samples: int = 1500,
    *,
    n_steps: int = 20,
    configuration_noise: float = 0.02,
    action_noise: float = 0.01,
    random_state: Any = None,
) -> Bunch:
    """A hand's 14 joints before and after a noisy grasp, on SO(3)^5 x SO(2)^9. Needs ``riemcca[hand]``.

    The defaults are one of the thesis's ten experiments, on a hand model of our own.

    Parameters
    ----------
    n_samples : int
    n_steps : int
        Steps of 10 ms, over which the servos' targets move from the open hand to a fist.
    configuration_noise : float
        The variance of each of the 24 starting coordinates (rotation vectors and angles), in radians squared.
    action_noise : float
        The variance of each servo's target at each step, in radians squared.
    random_state : int or numpy.random.Generator, optional

    Returns
    -------
    X, Y : ndarray of shape (n_samples, 81)
        `riemcca.split` gives the ball joints ``(n_samples, 5, 3, 3)`` and angles ``(n_samples, 9)``.
    x_space, y_space : geomstats space
    joints : list of str
        The ball joints' names, then the hinges'.
    model : mujoco.MjModel
    """
    n_samples, n_steps = count("n_samples", n_samples), count("n_steps", n_steps)
    check_sizes(configuration_noise=configuration_noise, action_noise=action_noise)
    try:
        import mujoco
        from mujoco.rollout import rollout
    except ImportError as error:
        raise ImportError("make_hand needs mujoco. Install it with: pip install 'riemcca[hand]'") from error
    rng, model = generator(random_state), mujoco.MjModel.from_xml_path(str(MODEL))

    balls = Rotation.from_rotvec(rng.normal(0, configuration_noise**0.5, (n_samples * 5, 3))).as_matrix()
    hinges = np.angle(np.exp(1j * rng.normal(0, configuration_noise**0.5, (n_samples, 9))))
    start = to_qpos(model, balls.reshape(-1, 5, 3, 3), hinges)
    targets = np.linspace(0, GRASP, n_steps + 1)[1:, None] * model.actuator_gear[:, 0]
    actions = rng.normal(targets, action_noise**0.5, (n_samples, n_steps, model.nu))
    # A state is the time, the positions and the velocities.
    states = rollout(model, mujoco.MjData(model), np.pad(start, [(0, 0), (1, model.nv)]), actions)[0]

    (X, space), (Y, _) = _from_qpos(model, start), _from_qpos(model, states[:, -1, 1 : 1 + model.nq])
    joints = [model.joint(k).name for k in np.argsort(model.jnt_type, kind="stable")]
    return Bunch(X=X, Y=Y, x_space=space, y_space=space, joints=joints, model=model)


def to_qpos(model: Any, balls: Array, hinges: Array) -> Array:
    """MuJoCo's joint positions, ``(n_samples, 29)``, from the two parts that `riemcca.split` returns."""
    qpos, (quaternions, angles) = np.empty((len(hinges), model.nq)), _columns(model)
    qpos[:, quaternions] = (
        Rotation.from_matrix(balls.reshape(-1, 3, 3)).as_quat(scalar_first=True).reshape(-1, 5, 4)
    )
    qpos[:, angles] = hinges
    return qpos


def _from_qpos(model: Any, qpos: Array) -> tuple[Array, Any]:
    quaternions, angles = _columns(model)
    balls = Rotation.from_quat(qpos[:, quaternions].reshape(-1, 4), scalar_first=True).as_matrix()
    return combine([("rotation", balls.reshape(-1, 5, 3, 3)), ("angle", qpos[:, angles])])


def _columns(model: Any) -> tuple[Array, Array]:
    """Where MuJoCo keeps the ball joints' quaternions, ``(5, 4)``, and the hinges' angles."""
    is_ball = np.diff(model.jnt_qposadr, append=model.nq) == 4
    return model.jnt_qposadr[is_ball, None] + np.arange(4), model.jnt_qposadr[~is_ball]
