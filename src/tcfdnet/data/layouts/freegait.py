"""FreeGait, as downloaded (`<kind>/<kind>.pkl`) or as OpenGait rearranges it (`<kind>.pkl`).

What `image` holds and which way the clouds stand are unconfirmed, so both are checked, not assumed.
"""

from pathlib import Path

from tcfdnet.data.layouts.base import Layout, Reading
from tcfdnet.errors import TcfdnetError
from tcfdnet.io.pickles import read_pickled_walk, read_released_walk
from tcfdnet.walk import Modality, Walk

_KINDS = {Modality.CAMERA: "image", Modality.LIDAR: "lidar"}


class FreeGait(Layout):
    name = "freegait"
    expected = "<id>/<device>/<sequence>/ holding image.pkl and lidar.pkl, each perhaps in its own folder"

    def files(self, folder: Path, modality: Modality) -> list[Path]:
        kind = _KINDS[modality]
        forms = (folder / f"{kind}.pkl", folder / kind / f"{kind}.pkl")
        return [path for path in forms if path.is_file()][:1]

    def read(self, files: list[Path], modality: Modality, reading: Reading) -> list[Walk]:
        return [reading.read(read_released_walk, files[0], modality)]

    def check(self, folders: list[Path], reading: Reading) -> None:
        for modality, kind in _KINDS.items():
            paths, errors = [path for folder in folders for path in self.files(folder, modality)], []
            for path in paths:
                try:
                    reading.read(read_pickled_walk, path, modality)
                except TcfdnetError as error:
                    errors.append(error)
            if len(errors) > len(paths) / 2:
                raise TcfdnetError(
                    f"{len(errors)} of the {len(paths)} {kind}.pkl files tried are unusable. {errors[0]}"
                )
