"""A model folder may be a stranger's, so code that it names runs only with the user's consent."""

from speechfuse.config import ModelConfig
from speechfuse.errors import UserError
from speechfuse.features.registry import ENCODERS
from speechfuse.model.fusion import FUSIONS

_RUN_CODE = {"nelf": "NeLF's code", "ecapa2": "a TorchScript file"}


def refuse_foreign_code(model: object, config: ModelConfig, consent: str) -> None:
    """`consent` says how to give it."""
    kinds = [each.kind for each in config.encoders.values() if each.kind]
    classes = [kind for kind in kinds if kind not in ENCODERS]
    classes += [config.fusion.kind] * (config.fusion.kind not in FUSIONS)
    if code := [*(f"the class {name}" for name in classes), *(_RUN_CODE[kind] for kind in kinds if kind in _RUN_CODE)]:
        raise UserError(f"{model} would run {code[0]}, which is no part of speechfuse. If you trust it, {consent}.")
