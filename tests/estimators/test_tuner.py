import pytest

from rosenblatt.training.tuner import ThreadTuner


@pytest.mark.parametrize("with_helpers", [0.5, 0.95, 1.7])
def test_the_pacer_loses_little_to_the_faster_way(with_helpers):
    """On a simulated clock, where a step alone takes 0.1 ms."""
    tuner, steps, seconds = ThreadTuner(step_work=2e6, batch_size=32), 0, 0.0
    while steps < 20_000:
        count = min(500, tuner.steps_to_take())
        taken = count * 1e-4 * (with_helpers if tuner.uses_helpers else 1)
        tuner.record(count, taken)
        steps, seconds = steps + count, seconds + taken
    assert seconds < 1.01 * steps * 1e-4 * min(1, with_helpers)
