import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fitdoctor.models._engine.products import product, product_with_transpose


@numba.njit
def all_three(a, a_turned, b, b_turned, out):
    product(a, b, out[0], True)
    product(a_turned.T, b, out[1], True)
    product_with_transpose(a, b_turned, out[2], True, np.empty(b.size, b.dtype))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@given(rows=st.integers(1, 20), inner=st.integers(1, 9), columns=st.integers(1, 40) | st.sampled_from([32, 64]))
def test_tiles_of_every_width_give_numpys_product_and_stay_inside_it(dtype, rows, inner, columns):
    rng = np.random.default_rng(0)
    a, b = (rng.integers(-9, 9, shape).astype(dtype) for shape in ((rows, inner), (inner, columns)))
    out = np.full((5, rows, columns), 0.5, dtype)
    all_three(a, a.T.copy(), b, b.T.copy(), out[1:4])
    assert (out[1:4] == a @ b).all()
    assert (out[[0, 4]] == 0.5).all()
