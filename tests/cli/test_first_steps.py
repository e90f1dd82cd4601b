import re
import signal
import subprocess
import sys
from urllib.request import urlopen

from riftwatch import Settings, load_settings


def test_init_writes_the_defaults_and_never_overwrites(riftwatch, tmp_path):
    file = tmp_path / "mission.toml"
    assert riftwatch("init", file).exit_code == 0
    assert load_settings(file) == Settings()
    file.write_text("seed = 1")
    assert riftwatch("init", file).exit_code == 1
    assert file.read_text() == "seed = 1"


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "riftwatch", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "replay" in result.stdout
    assert not re.findall(r"\| +(numpy|numba|polars|faust)$", result.stderr, re.MULTILINE)


def test_the_demo_serves_its_last_window_until_it_is_interrupted(tmp_path):
    command = [sys.executable, "-u", "-m", "riftwatch", "demo", "--port", "0", "--out", tmp_path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as demo:
        try:
            line = next(line for line in demo.stdout if "Ctrl-C" in line)
            with urlopen(re.search(r"http://127\.0\.0\.1:\d+/metrics", line)[0]) as response:
                metrics = response.read().decode()
            demo.send_signal(signal.SIGINT)
            assert demo.wait(30) == 0
        finally:
            demo.kill()
    assert 'riftwatch_camps{election="demo",topic="immigration"} 2.0' in metrics
    assert 'riftwatch_camps{election="demo",topic="education"} 1.0' in metrics
