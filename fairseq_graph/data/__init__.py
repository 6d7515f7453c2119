"""Vocabularies, the manifest, the store, and the way from files to batches."""
