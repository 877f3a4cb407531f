"""Teaching a small detector for one source: from a pretrained one, from motion, and from people."""
