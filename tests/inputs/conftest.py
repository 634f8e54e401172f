import pytest

from bigexpr import journal
from bigexpr.inputs.loading import Reading, load_matrix


@pytest.fixture
def told():
    """What the code under test says and lists."""
    with journal.recording() as record:
        yield record


@pytest.fixture
def write(tmp_path):
    def write(content, name="matrix.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.fixture
def read(write):
    """Content to a matrix, whatever its unit."""
    return lambda content, **how: load_matrix(
        write(content), Reading(**{"unit": "normalized"} | how)
    )
