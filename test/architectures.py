"""The sizes of the fusion paper's models, as folders with settings and no weights."""

import transformers as hf

_SEVEN_BILLION = {"hidden_size": 4096, "intermediate_size": 14336, "num_hidden_layers": 32}
_HEADS = {"num_attention_heads": 32, "num_key_value_heads": 8}


def save_architectures(folder):
    hf.LlamaConfig(vocab_size=128256, **_SEVEN_BILLION, **_HEADS).save_pretrained(folder / "llama")
    hf.MistralConfig(**_SEVEN_BILLION, **_HEADS).save_pretrained(folder / "mistral")
    hf.WhisperConfig(d_model=1280, encoder_attention_heads=20, num_mel_bins=128).save_pretrained(folder / "whisper")
    hf.WhisperFeatureExtractor(feature_size=128).save_pretrained(folder / "whisper")
    hf.Wav2Vec2Config(hidden_size=1024, num_attention_heads=16).save_pretrained(folder / "wav2vec2")
    hf.Wav2Vec2FeatureExtractor().save_pretrained(folder / "wav2vec2")
    return folder
