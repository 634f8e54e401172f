import numpy as np
import pytest

from bigexpr.errors import InputError
from bigexpr.store.cells import numbers

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["61.5", "", "-3", "1e3", ".5"], [61.5, NAN, -3, 1000, 0.5]),
        (["61,5", "1,234", "NA", "−2"], [61.5, 1.234, NAN, -2]),
        (["0,125", "1,250"], [0.125, 1.25]),
        (["1,234", "850"], [1234, 850]),
        (["1.204,25", "1 204,5", "1.000.000", "6,5"], [1204.25, 1204.5, 1e6, 6.5]),
        (["1'204.125", "1\u202f000", "1.204", "\uff16\uff11"], [1204.125, 1000, 1.204, 61]),
        (["1,234.5", "2,000"], [1234.5, 2000]),
        (["'--", "[Not Applicable]", "not reported", "7"], [NAN, NAN, NAN, 7]),
    ],
)
def test_cells_become_numbers(cells, expected):
    np.testing.assert_array_equal(numbers(cells, "age", "--value"), expected)


@pytest.mark.parametrize("cell", [">89", "61 years", "inf", "1e999", "1_000", "1,2,3"])
def test_text_is_named(cell):
    with pytest.raises(InputError, match=f"--value: the column 'age' holds '{cell}'"):
        numbers(["40", cell], "age", "--value")


def test_a_comma_that_may_be_either_is_asked_about():
    with pytest.raises(InputError, match="decimals or thousands"):
        numbers(["1,234", "2,500", "3"], "dose", "--value")
