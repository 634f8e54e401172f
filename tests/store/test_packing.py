import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from numcodecs import blosc

from bigexpr.store.packing import pack, packed_room


@settings(max_examples=400)
@given(
    seed=st.integers(0, 10**6),
    length=st.integers(1, 40) | st.integers(1, 20_000),
    longest_run=st.sampled_from([1, 3, 9, 70, 5000]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_blosc_unpacks_every_frame(seed, length, longest_run, dtype):
    random = np.random.default_rng(seed)
    levels = np.where(
        random.random(length) < 0.7, random.random(length), random.choice([0, np.nan])
    )
    runs = np.where(random.random(length) < 0.5, 1, random.integers(1, longest_run + 1, length))
    chunk = levels[np.searchsorted(np.cumsum(runs), np.arange(length), "right")].astype(dtype)
    room = np.full(packed_room(chunk.nbytes) + 64, 0xAB, np.uint8)
    end = pack(chunk, room[:-64])
    assert blosc.decompress(room[:end].tobytes()) == chunk.tobytes()
    assert (room[-64:] == 0xAB).all()
    assert end <= chunk.nbytes + 24


def test_zeros_take_almost_no_room():
    chunk = np.zeros((4096, 64), np.float32)
    assert pack(chunk, np.empty(packed_room(chunk.nbytes), np.uint8)) < chunk.nbytes / 200
