"""Using a trained model: the exported folder, and the Python API over it."""
