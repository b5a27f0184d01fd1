"""Checkpoints of SLAM-LLM, such as the MEUSLI projectors, as model folders."""
