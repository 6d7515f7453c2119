"""Encoders, decoders and the registered architectures."""
