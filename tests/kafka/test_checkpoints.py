import os
import stat
import time
from zipfile import BadZipFile

import numpy as np
import pytest

from riftwatch.engine.window.ledger import Ledger
from riftwatch.schemas.settings import Settings
from riftwatch.schemas.settings.servers import KafkaSettings
from riftwatch.schemas.times import DAY
from riftwatch.streams.kafka.checkpoints import Checkpoint, sweep
from riftwatch.streams.kafka.topics import Topic

ARRAYS = {"window/rows": np.arange(10_000)}


def checkpoint(folder, key=b"key", log_id="a", partition=0, **settings):
    kafka = KafkaSettings(checkpoints=folder)
    return Checkpoint(Settings(kafka=kafka, **settings), key, Topic("log", log_id, 16), partition)


def test_a_checkpoint_is_private_and_serves_only_its_own_log_key_and_settings(tmp_path):
    own = checkpoint(tmp_path)
    assert own.load() is None
    own.save(ARRAYS)
    assert np.array_equal(own.load()["window/rows"], ARRAYS["window/rows"])
    assert list(own.file.parent.iterdir()) == [own.file]
    assert stat.S_IMODE(own.file.stat().st_mode) == 0o600
    for change in ({"key": b"other"}, {"log_id": "b"}, {"window": "1d"}):
        assert checkpoint(tmp_path, **change).load() is None


def test_a_table_is_read_once_and_not_copied_again(tmp_path):
    own, restored = checkpoint(tmp_path), Ledger()
    own.save(Ledger().state())
    restored.load_state(state := own.load())
    assert restored.rows is state["rows"]


def test_one_changed_byte_is_noticed(tmp_path):
    own = checkpoint(tmp_path)
    own.save(ARRAYS)
    content = bytearray(own.file.read_bytes())
    content[len(content) // 2] ^= 1
    own.file.write_bytes(content)
    with pytest.raises(BadZipFile):
        own.load()


def test_a_pickle_is_never_loaded(tmp_path):
    own = checkpoint(tmp_path)
    own.save(ARRAYS)
    np.savez(own.file, **own.load(), extra=np.array([{}], dtype=object))
    with pytest.raises(ValueError, match="allow_pickle"):
        own.load()


def test_a_folder_that_cannot_be_written_costs_only_a_warning(tmp_path, caplog):
    (tmp_path / "file").touch()
    checkpoint(tmp_path / "file").save(ARRAYS)
    assert "Going on without a checkpoint" in caplog.text


def test_a_checkpoint_that_nobody_keeps_up_is_deleted(tmp_path):
    kept, left = checkpoint(tmp_path), checkpoint(tmp_path, partition=1)
    kept.save(ARRAYS)
    left.save(ARRAYS)
    os.utime(left.file, (time.time() - 2 * DAY,) * 2)
    sweep(KafkaSettings(checkpoints=tmp_path))
    assert list(kept.file.parent.iterdir()) == [kept.file]
