"""A fairseq plugin that turns graphs into text."""
