import pytest
from weighing import check_weighted_training


@pytest.mark.usefixtures("small_buffers")
@pytest.mark.parametrize("sampled", [1000, 3000])
def test_weights_reach_the_workers(client, tmp_path, monkeypatch, sampled):
    monkeypatch.setattr("rosenblatt.streaming.survey._SAMPLE_ROWS", sampled)
    check_weighted_training(tmp_path / "t.csv", scheduler=client)
