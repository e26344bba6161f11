"""Results as terminal text and as Markdown."""
