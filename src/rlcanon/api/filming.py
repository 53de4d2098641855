"""`rlcanon.gif`."""

import contextlib
import io
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from rlcanon.api.playing import load, perform, stage
from rlcanon.core import files, runs
from rlcanon.core.errors import UsageError
from rlcanon.core.settings import number
from rlcanon.envs.wrappers import Wrapper
from rlcanon.policies.trained import TrainedPolicy

LONGEST_SECONDS = 120
# A GIF counts time in hundredths of a second, and browsers slow down any frame shorter than two.
_SHORTEST_FRAME = 2


def gif(
    policy: TrainedPolicy | runs.Model,
    output: str | Path,
    env: Any = None,
    *,
    duration: float = 5,
    seed: int = 0,
    max_steps: int | None = None,
    env_args: Mapping[str, Any] | Sequence[str] | None = None,
    wrappers: Sequence[Wrapper] | None = None,
) -> Path:
    """Records `duration` seconds at the environment's own frame rate, across episodes."""
    end = round(100 * number("duration", float, duration, 0.02, LONGEST_SECONDS))
    output = Path(output)
    if output.suffix.lower() != ".gif" or output.is_dir():
        raise UsageError(f"--output must be a file whose name ends in .gif, not {output}.")
    policy = policy if isinstance(policy, TrainedPolicy) else load(policy)

    frames: list[Image.Image] = []
    starts: list[int] = []
    with _offscreen(), stage(policy, env, env_args, wrappers, max_steps, "rgb_array") as simulator:
        rate = getattr(simulator.env, "metadata", {}).get("render_fps") or 30
        for moment, _ in enumerate(perform(policy, simulator, seed)):
            start = round(100 * moment / rate)
            if start > end - _SHORTEST_FRAME:
                break
            if not starts or start - starts[-1] >= _SHORTEST_FRAME:
                frames.append(_frame(simulator.env))
                starts.append(start)

    film, lengths = io.BytesIO(), (10 * np.diff([*starts, end])).tolist()
    frames[0].save(
        film,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=lengths if len(frames) > 1 else lengths[0],
        loop=0,
        optimize=False,
    )
    with files.writing(output):
        output.parent.mkdir(parents=True, exist_ok=True)
    files.write_atomically(output, film.getvalue())
    return output


def _frame(env: Any) -> Image.Image:
    try:
        picture = env.render() if hasattr(env, "render") else None
    except NotImplementedError:
        picture = None
    except Exception as error:
        if "mujoco" not in type(getattr(env, "unwrapped", env)).__module__:
            raise
        raise UsageError(
            f"MuJoCo found no OpenGL backend to draw with ({error}). Install OSMesa (libosmesa6) "
            "or EGL (libegl1), and set MUJOCO_GL to osmesa or egl."
        ) from None
    if picture is None or np.ndim(picture) not in (2, 3):
        raise UsageError(
            "This environment draws no picture. For a GIF it must take render_mode='rgb_array' "
            "and return an RGB array from render()."
        )
    image = Image.fromarray(np.asarray(picture, np.uint8)).convert("RGB")
    return image.quantize(method=Image.Quantize.FASTOCTREE)


@contextlib.contextmanager
def _offscreen() -> Iterator[None]:
    """Keeps pygame from looking for a screen and a sound card that are not there."""
    headless = sys.platform == "linux" and not os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}
    added = {"SDL_VIDEODRIVER", "SDL_AUDIODRIVER"} - os.environ.keys() if headless else set()
    os.environ.update(dict.fromkeys(added, "dummy"))
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]
