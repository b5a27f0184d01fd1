"""A checkpoint in SLAM-LLM's format, for the tiny `whisper` and `llm` of the `models` fixture."""

import torch
from transformers import AutoConfig

HIDDEN, RANK = 24, 2


def save_checkpoint(path, models, lora=True):
    """Write the file `path`. Its weights are random, on the scale that torch starts a linear layer with."""
    encoder, llm = (AutoConfig.from_pretrained(models / name) for name in ("whisper", "llm"))
    torch.manual_seed(1)
    projector = {"linear1": (5 * encoder.d_model, HIDDEN), "linear2": (HIDDEN, llm.hidden_size)}
    weights = {}
    for name, sizes in projector.items():
        weights |= torch.nn.Linear(*sizes).state_dict(prefix=f"encoder_projector.{name}.")
    for layer in range(llm.num_hidden_layers if lora else 0):
        for target, heads in {"q_proj": llm.num_attention_heads, "v_proj": llm.num_key_value_heads}.items():
            name = f"llm.base_model.model.model.layers.{layer}.self_attn.{target}"
            weights[f"{name}.lora_A.default.weight"] = 0.1 * torch.randn(RANK, llm.hidden_size)
            weights[f"{name}.lora_B.default.weight"] = 0.02 * torch.randn(heads * llm.head_dim, RANK)
    path.parent.mkdir(parents=True, exist_ok=True)
    torch.save(weights, path)
    return path


def overrides(models):
    """What turns the `meusli` preset into that checkpoint's config, as `key=value`."""
    frozen = [f"encoders.whisper.model={models / 'whisper'}", f"llm.model={models / 'llm'}"]
    return [*frozen, f"projector.hidden={HIDDEN}", f"lora.rank={RANK}"]


def options(models):
    """The options of `import-slam` for that checkpoint."""
    return ["--config", "meusli", *(f"--set={override}" for override in overrides(models))]
