"""Generated inputs: drawing them, trying them and mapping what they do."""
