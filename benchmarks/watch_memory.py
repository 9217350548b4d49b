"""The watcher's memory over a day of footage, played fast: python benchmarks/watch_memory.py [HOURS] [--files]

Needs ffmpeg. A 480 x 270 camera at 10 Hz, which two people pass every 20 minutes, is sent as one stream through a
pipe, or with --files is read from a folder of 20-minute files. Its empty scene has no noise, so as to decode quickly.
"""

import subprocess
import sys
import tempfile
import time
from datetime import timedelta
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from videos import encode
from watch import door

LOOP_S, EMPTY_S = 1_200, 20
FFMPEG = ["ffmpeg", "-nostdin", "-v", "error"]

hours = next((float(word) for word in sys.argv[1:] if word[0] != "-"), 24)
loops = round(hours * 3_600 / LOOP_S)
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    gallery = door.enrolled(folder / "site.db", door.record(folder / "busy.mp4"))
    encode(folder / "empty.mp4", door.frames()[:1] * EMPTY_S * door.FPS, door.FPS, bf="0", crf="20")
    empties = round((LOOP_S - len(door.frames()) / door.FPS) / EMPTY_S)
    (folder / "clips.txt").write_text("file busy.mp4\n" + "file empty.mp4\n" * empties)
    subprocess.run([*FFMPEG, "-f", "concat", "-i", folder / "clips.txt", "-c", "copy", folder / "loop.mp4"], check=True)
    if "--files" in sys.argv:
        (folder / "files").mkdir()
        for loop in range(loops):
            began = door.BEGAN + timedelta(seconds=LOOP_S * loop)
            (folder / "files" / f"{began:%Y%m%d_%H%M%S}.mp4").hardlink_to(folder / "loop.mp4")
        source, pipe = "files", None
    else:
        playing = ["-stream_loop", str(loops - 1), "-i", folder / "loop.mp4", "-c", "copy", "-f", "matroska", "-"]
        source, pipe = "-", subprocess.Popen([*FFMPEG, *playing], stdout=subprocess.PIPE).stdout
    (folder / "site.toml").write_text(f'once = true\n[sensors.door]\nsource = "{source}"\nlive = false')

    with door.watching(gallery.path, "--config", folder / "site.toml", stdin=pipe) as watcher:
        eighth, began = 1, time.monotonic()
        while watcher.poll() is None and eighth <= 8:
            if len(watcher.passes) >= 2 * loops * eighth / 8:
                kilobytes = Path(f"/proc/{watcher.pid}/status").read_text().split("VmRSS:")[1].split()[0]
                print(f"After {hours * eighth / 8:4.1f} h: {int(kilobytes) / 1024:.0f} MB", flush=True)
                eighth += 1
            time.sleep(0.05)
        watcher.wait()
    print(f"{gallery.count_passes()} passes of {2 * loops} crossings, in {time.monotonic() - began:.0f} s")
