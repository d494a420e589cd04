import json

import nibabel
import numpy as np
import pytest


@pytest.fixture
def write(tmp_path):
    """Write text or an image under the test's folder."""

    def write(name, content, affine=None, intent=0):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, str):
            path.write_bytes(content.encode())
        else:
            image = nibabel.Nifti1Image(content, np.eye(4) if affine is None else affine)
            image.header["intent_code"] = intent
            nibabel.save(image, path)
        return path

    return write


@pytest.fixture
def saved(tmp_path):
    """Pass a recipe through an .npz without pickle."""

    def saved(recipe):
        json.dumps({key: value for key, value in recipe.items() if key not in ("voxels", "affine")})
        np.savez(tmp_path / "recipe.npz", **recipe)
        with np.load(tmp_path / "recipe.npz", allow_pickle=False) as file:
            return dict(file)

    return saved
