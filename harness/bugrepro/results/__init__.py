"""What commands find: the JSON format, merging, and rendering as text or as a page."""
