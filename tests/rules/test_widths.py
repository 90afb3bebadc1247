"""Where either side is a narrow float, values and cuts are compared at that width."""

import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pandas_chimerge as cm
from tests.samples import codes, step

TENTHS = np.arange(20) / 10


def stepping_at(tenth, dtype):
    x = pd.Series(TENTHS.repeat(10), dtype=dtype)
    return pd.DataFrame({"x": x, "z": x, "y": np.arange(200) >= 10 * tenth})


@pytest.mark.parametrize("tenth", range(1, 20))
@pytest.mark.parametrize("narrow", ["float32", "float16", "Float32", "float[pyarrow]"])
def test_no_row_changes_bin_with_its_width(tenth, narrow):
    wide, thin = stepping_at(tenth, float), stepping_at(tenth, narrow)
    from_csv = pd.read_csv(io.StringIO(wide.to_csv()))
    for fitted in (wide, thin):
        result = cm.read_json(fitted.chimerge.fit("y").to_json())
        assert result["x"].cuts == [tenth / 10]
        assert f"[{tenth / 10}, inf)" in repr(result["x"])
        assert codes(result, thin) == codes(result, from_csv) == wide["y"].astype(int).tolist()


@pytest.mark.parametrize("tenth", [7, 11])
@pytest.mark.parametrize("options", [{}, {"cut_at": "midpoint"}, {"cuts": [0.7, 1.1]}])
def test_pd_cut_agrees_on_a_float32_column(tenth, options):
    frame = stepping_at(tenth, "float32")
    result = frame.chimerge.fit("y", **options)
    pd.testing.assert_series_equal(pd.cut(frame["x"], result.bins["x"]), result.binned["x"])


@given(st.floats(1e-30, 1e30) | st.floats(-1e30, -1e-30), st.sampled_from(["float32", float]))
def test_a_rule_of_float32_rounds_both_sides(cut, dtype):
    near = cut * (1 + np.arange(-40, 41) * 2.0**-28)
    result = step(dtype="float32").chimerge.fit("y", cuts=[cut])
    expected = (near.astype("float32") >= np.float32(cut)).astype(int).tolist()
    assert codes(result, pd.DataFrame({"x": near.astype(dtype)})) == expected


def test_cuts_beyond_the_range_of_float32_stay_where_they_are():
    result = step().chimerge.fit("y", cuts=[-1e300, 1e-300, 1e300])
    new = pd.DataFrame({"x": [-np.inf, 0, 1, np.inf]}, dtype="float32")
    assert codes(result, new) == [0, 1, 2, 3]


def test_cuts_that_float32_cannot_tell_apart_are_refused():
    with pytest.raises(ValueError, match="distinct in float32"):
        step(dtype="float32").chimerge.fit("y", cuts=[1, 1 + 1e-12])


def test_chunks_of_both_widths_hold_the_same_values():
    chunks = [stepping_at(7, dtype) for dtype in (float, "float32")]
    binning = cm.fit_chunks(chunks, "y", max_intervals=20)["x"]
    assert (binning.cuts, binning.counts.to_numpy().tolist()) == ([0.7], [[140, 0], [0, 260]])
