"""Warps as Cauchy deformation tensors, sqrt(J^T J), in RAS axes."""

import numpy as np

from .nifti import Volume, fsl_axes
from .options import Options
from .symmetric import square_root

KINDS = {1006: "displacement", 1007: "ants"}
FNIRT_INTENT = 2006
COEFFICIENTS = {2007: "cubic spline", 2008: "DCT", 2009: "quadratic spline"}
COLLAPSED = 1e-6  # A volume ratio this small is padding outside the field of view, not anatomy.


def read_warp(
    volume: Volume, mask: np.ndarray, options: Options
) -> tuple[np.ndarray, np.ndarray, str, np.ndarray]:
    """Return packed tensors, which of the mask's voxels have one, the kind of warp, and each det J."""
    jacobian, kind = _jacobian(volume, mask, options.warp)
    ratios = (jacobian[0] * np.cross(jacobian[1], jacobian[2], axis=0)).sum(axis=0)
    present = np.abs(ratios) > COLLAPSED  # False for NaN too.
    ratios, jacobian = ratios[present], jacobian[..., present]
    if not ratios.size or np.median(ratios) <= 0:
        raise ValueError(
            f"{volume.path}, read as {kind}, folds or collapses in most voxels. Check the option `warp`."
        )
    cauchy_green = [(jacobian[:, i] * jacobian[:, j]).sum(axis=0) for i in range(3) for j in range(i, 3)]
    return square_root(np.array(cauchy_green)), present, kind, ratios


def _jacobian(volume: Volume, mask: np.ndarray, named: str | None) -> tuple[np.ndarray, str]:
    """Return J as (3, 3, voxels), and the kind of warp."""
    if volume.intent in COEFFICIENTS:
        raise ValueError(
            f"{volume.path} holds {COEFFICIENTS[volume.intent]} coefficients, not a field. "
            "Convert it with FSL's fnirtfileutils, or run fnirt with --fout."
        )
    kind = named or KINDS.get(volume.intent) or ("fnirt" if volume.intent == FNIRT_INTENT else None)
    if kind is None:
        raise ValueError(
            f"The header of {volume.path} does not say what kind of warp it is. Set the option `warp` to "
            "displacement or deformation (MRtrix), ants, fnirt_relative or fnirt_absolute."
        )
    if min(mask.shape) < 2:
        raise ValueError(f"{volume.path} is a single slice, which has no Jacobian in 3-D. Give the volume.")
    if kind.startswith("fnirt"):
        to_ras = fsl_axes(volume.affine)
    else:
        to_ras = np.diag([-1.0, -1, 1] if kind == "ants" else [1.0, 1, 1])
    by_index = _gradient(volume.array.reshape(*mask.shape, 3), mask)
    slope = np.einsum("ab,bkv,kc->acv", to_ras, by_index, np.linalg.inv(volume.affine[:3, :3]), optimize=True)
    if kind == "fnirt":  # Positions grow with a slope near 1, and displacements near 0.
        kind = "fnirt_absolute" if np.median(np.nan_to_num(np.trace(slope))) > 1.5 else "fnirt_relative"
    return slope if kind in ("deformation", "fnirt_absolute") else slope + np.eye(3)[..., None], kind


def _gradient(field: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Differentiate by voxel index: five points as ANTs does, and fewer within two voxels of the edge."""
    flat = np.where(np.isfinite(field), field, np.nan).reshape(-1, 3, order="F").T
    indices = mask.nonzero()
    centre = np.ravel_multi_index(indices, mask.shape, order="F")
    gradient = np.empty((3, 3, len(centre)))
    for axis, (index, size) in enumerate(zip(indices, mask.shape, strict=True)):
        stride = int(np.prod(mask.shape[:axis]))
        slopes = []
        for reach in (1, 2):
            ahead, behind = np.minimum(reach, size - 1 - index), np.minimum(reach, index)
            rise = flat.take(centre + stride * ahead, axis=1).astype(float)
            slopes.append((rise - flat.take(centre - stride * behind, axis=1)) / (ahead + behind))
        near, far = slopes
        inner = (index >= 2) & (index < size - 2) & np.isfinite(far)
        gradient[:, axis] = np.where(inner, (4 * near - far) / 3, near)
    return gradient
