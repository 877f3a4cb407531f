"""Images and model files, named by their content."""
