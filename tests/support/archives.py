"""MATLAB files before v7.3 and .npz, which need optional libraries."""

import io

import numpy as np
import pytest
import scipy.io


def mat(variables, **options):
    stream = io.BytesIO()
    scipy.io.savemat(stream, variables, **options)
    return stream.getvalue()


def npz(save=np.savez, **arrays):
    stream = io.BytesIO()
    save(stream, **arrays)
    return stream.getvalue()


def skip_if_built_without(echelon, content, *advice):
    (echelon.folder / "it's there").write_bytes(content)
    run = echelon(["inspect", "it's there"], expect=None)
    if run.code:
        assert run.code == 3 and all(phrase in run.stderr for phrase in (*advice, "'it'\\''s there'"))
        pytest.skip("this build only says how to convert the format")
    return run.stdout
