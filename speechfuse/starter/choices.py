"""The models that suit a machine, and the method that suits an amount of speech."""

from typing import Literal, NamedTuple

Amount = Literal["minutes", "hours", "tens", "plenty"]


class Models(NamedTuple):
    whisper: str
    llm: str
    micro_batch_tokens: int


# By the GPU memory that they are given from, in GiB. The larger LLMs are multilingual, open and not gated.
_MODELS = {
    20: Models("openai/whisper-large-v3-turbo", "Qwen/Qwen3-1.7B-Base", 2048),
    7: Models("openai/whisper-small", "Qwen/Qwen3-0.6B-Base", 1024),
    0: Models("openai/whisper-base", "HuggingFaceTB/SmolLM2-135M-Instruct", 1024),
}
_AMOUNTS: dict[float, Amount] = {100: "plenty", 10: "tens", 0.5: "hours", 0: "minutes"}  # from so many hours


def gpu_gibibytes(device_setting: str) -> float:
    """The memory of the GPU that the recipe will use; 0 if it will use the CPU."""
    import torch

    from speechfuse.device import choose_device

    on_gpu = choose_device(device_setting).name == "cuda"
    return torch.cuda.get_device_properties(0).total_memory / 2**30 if on_gpu else 0.0


def models_for(gibibytes: float) -> Models:
    return next(models for least, models in _MODELS.items() if gibibytes >= least)


def amount_of(hours: float) -> Amount:
    return next(amount for least, amount in _AMOUNTS.items() if hours >= least)
