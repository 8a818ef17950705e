"""Gradients: of one launch, and of whole functions under a trace, which python/bindings/gradients/ keeps."""
