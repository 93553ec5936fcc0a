import numpy as np
import pytest


@pytest.fixture(autouse=True)
def quiet_arithmetic():
    """NaN, infinity and overflow are what many of the cases are for."""
    with np.errstate(all="ignore"):
        yield
