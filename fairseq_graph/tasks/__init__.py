"""The fairseq tasks, and their side of `fairseq-preprocess`."""
