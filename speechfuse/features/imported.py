"""An imported folder where an encoder is expected: it has a width and a rate, and cannot hear new audio."""

from collections.abc import Sequence
from pathlib import Path

from torch import Tensor

from speechfuse.config import EncoderConfig
from speechfuse.device import Device
from speechfuse.errors import UserError
from speechfuse.features.encoder import Encoder, Request, Texts
from speechfuse.features.imported_folder import ImportedFolder


class Imported(Encoder):
    def __init__(self, settings: EncoderConfig, device: Device) -> None:
        super().__init__(settings, device)
        self.info = ImportedFolder(Path(settings.model).expanduser()).info

    def forward(self, batch: Sequence[Request]) -> tuple[Sequence[Tensor], Sequence[Texts]]:
        raise UserError(
            f"{self.settings.model} holds imported output, and cannot encode new audio. "
            "Put that audio in a data directory, and its output in the folder."
        )
